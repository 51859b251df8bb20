# cython: language_level=3
"""The functions of c/launch.h, and their state, for the VM to import."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.stdint cimport int64_t

import numpy as np

from comp_vm import threads

cdef extern from "c/launch.h":
    ctypedef struct SiteState "Site":
        const void *threads
        void *kernel
        const int64_t *offsets
        int64_t element_bytes
        bint is_watched
        int64_t most_scratch, moved_bytes
    ctypedef struct PerThread:
        pass
    PerThread scratches
    bint open_per_thread(PerThread *)
    void cpu_dispatch()
    void cpu_copy()
    void cpu_fill()

if not open_per_thread(&scratches):
    raise ImportError("the process has no key left for thread-specific data")

FUNCTIONS = {
    "dispatch": PyCapsule_New(<void *>cpu_dispatch, "comp.vm.native", NULL),
    "copy": PyCapsule_New(<void *>cpu_copy, "comp.vm.native", NULL),
    "fill": PyCapsule_New(<void *>cpu_fill, "comp.vm.native", NULL),
}


cdef class Site:
    """One place in a program that launches a kernel. `offsets` are added to its arguments, to address the arena."""

    cdef SiteState state
    cdef const int64_t[::1] offsets

    def __cinit__(self, size_t kernel, offsets, int64_t element_bytes=0):
        self.offsets = np.array([*offsets, 0], np.int64)
        self.state.threads = PyCapsule_GetPointer(threads.CAPSULE, "comp.vm.threads")
        self.state.kernel, self.state.offsets, self.state.element_bytes = <void *>kernel, &self.offsets[0], element_bytes

    @property
    def address(self):
        return <size_t>&self.state

    def watch(self):
        self.state.most_scratch = self.state.moved_bytes = 0
        self.state.is_watched = True

    def stop_watching(self):
        """Since `watch`: the largest scratch of a launch, and the bytes copied or filled."""
        self.state.is_watched = False
        return self.state.most_scratch, self.state.moved_bytes
