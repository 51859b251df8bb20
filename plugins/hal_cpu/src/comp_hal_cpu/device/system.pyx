# cython: language_level=3
"""What the loader needs of the processor and the operating system."""

import os

from libc.errno cimport errno
from posix.dlfcn cimport RTLD_NOW, dlopen, dlsym
from posix.mman cimport PROT_EXEC, mprotect

cdef extern from "c/processor.h":
    cpdef bint has_feature(unsigned leaf, unsigned word, unsigned bit, unsigned state)

cdef extern from "c/platform.h":
    const char *ROUTINE_LIBRARIES

cdef extern from *:
    void clear_cache "__builtin___clear_cache" (char *start, char *end)


def address_of(const unsigned char[::1] memory):
    return <size_t>&memory[0]


def protect(size_t address, size_t size, int protection):
    """`mprotect`, with the flags of the mmap module."""
    if mprotect(<void *>address, size, protection):
        raise OSError(errno, os.strerror(errno))
    if protection & PROT_EXEC:
        clear_cache(<char *>address, <char *>address + size)


def find_routine(bytes name):
    """The address of a function of the system's C libraries; 0 if there is none."""
    cdef void *handle
    for library in (<bytes>ROUTINE_LIBRARIES).split():
        handle = dlopen(library, RTLD_NOW)
        if handle and dlsym(handle, name):
            return <size_t>dlsym(handle, name)
    return 0
