# cython: language_level=3
"""The kernels that come with the device, by the names under which programs dispatch them."""

cdef extern from "kernels/table.h":
    ctypedef struct Entry:
        const char *name
        void *kernel
    const Entry TABLE[]
    const int TABLE_LENGTH

KERNELS = {TABLE[i].name.decode(): <size_t>TABLE[i].kernel for i in range(TABLE_LENGTH)}
