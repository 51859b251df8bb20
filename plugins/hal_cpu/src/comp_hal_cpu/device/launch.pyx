# cython: language_level=3, cdivision=True
"""The device's native functions, which the VM calls without the GIL."""

from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memset

from .pool cimport Job, Kernel, nanoseconds, run, thread_count
from .scratch cimport Scratch, reserve, trim

cdef extern from "<alloca.h>" nogil:
    void *alloca(size_t size)

cdef struct Call:  # the VM's record of one call
    int32_t cancel
    const char *error

cdef enum:
    DONE, CANCELLED, FAILED

cdef enum:
    TASK_BYTES = 1 << 16  # of a copy or a fill
    PATTERN_BYTES = 1 << 13  # a fill repeats its own start, which stays in level 1 cache

cdef struct Transfer:
    const char *source
    char *target
    int64_t size
    int64_t element_bytes

cdef struct SiteState:
    Kernel kernel
    int64_t *offsets
    int64_t element_bytes
    bint timed
    int64_t calls
    int64_t nanoseconds
    int64_t scratch_bytes
    int64_t moved_bytes


cdef class Site:
    """One place in a program that launches a kernel. `offsets` are added to its arguments, to address the arena."""

    cdef SiteState state

    def __cinit__(self, size_t kernel, offsets, int64_t element_bytes=0):
        self.state.element_bytes = element_bytes
        self.state.kernel = <Kernel>kernel
        self.state.offsets = <int64_t *>malloc(sizeof(int64_t) * (len(offsets) + 1))
        if self.state.offsets == NULL:
            raise MemoryError
        for i, offset in enumerate(offsets):
            self.state.offsets[i] = offset

    def __dealloc__(self):
        free(self.state.offsets)

    @property
    def address(self):
        return <size_t>&self.state

    def start_timing(self):
        self.state.calls = self.state.nanoseconds = self.state.scratch_bytes = self.state.moved_bytes = 0
        self.state.timed = True

    def stop_timing(self):
        """Since `start_timing`: the launches, their seconds, their largest scratch, and the bytes copied or filled."""
        self.state.timed = False
        return self.state.calls, self.state.nanoseconds * 1e-9, self.state.scratch_bytes, self.state.moved_bytes


def run_kernel(size_t kernel, const int64_t[::1] arguments, int64_t tasks, size_t scratch=0, int64_t scratch_stride=0):
    """Run a kernel on the pool, outside any program."""
    cdef int32_t cancel = 0
    cdef Job job = Job(<Kernel>kernel, &arguments[0], tasks, <char *>scratch, scratch_stride, &cancel)
    if tasks > 0:
        with nogil:
            run(&job)


cdef int32_t dispatch(SiteState *site, Call *call, const int64_t *args, int64_t count, int64_t *results) noexcept nogil:
    """(tasks, scratch bytes per thread, the kernel's arguments...)"""
    cdef int64_t *placed = <int64_t *>alloca(sizeof(int64_t) * count)
    cdef int64_t i
    for i in range(count - 2):
        placed[i] = args[i + 2] + site.offsets[i]
    return launch(site, call, site.kernel, placed, args[0], args[1])


cdef int32_t copy(SiteState *site, Call *call, const int64_t *args, int64_t count, int64_t *results) noexcept nogil:
    """(source, target, bytes)"""
    return transfer(site, call, args, copy_blocks)


cdef int32_t fill(SiteState *site, Call *call, const int64_t *args, int64_t count, int64_t *results) noexcept nogil:
    """(one element, target, bytes)"""
    return transfer(site, call, args, fill_blocks)


cdef int32_t transfer(SiteState *site, Call *call, const int64_t *args, Kernel kernel) noexcept nogil:
    cdef Transfer placed = Transfer(<char *>args[0] + site.offsets[0], <char *>args[1] + site.offsets[1], args[2],
                                    site.element_bytes)
    if site.timed:
        site.moved_bytes += placed.size if site.element_bytes else 2 * placed.size
    return launch(site, call, kernel, <int64_t *>&placed, (placed.size + TASK_BYTES - 1) / TASK_BYTES, 0)


cdef int32_t launch(SiteState *site, Call *call, Kernel kernel, const int64_t *args, int64_t tasks,
                    int64_t scratch_bytes) noexcept nogil:
    if tasks <= 0:
        return DONE
    cdef Job job = Job(kernel, args, tasks, NULL, 0, &call.cancel)
    cdef int64_t threads = min(tasks, thread_count())
    cdef Scratch *scratch = NULL
    if scratch_bytes:
        scratch = reserve(scratch_bytes, threads)
        if scratch == NULL:
            call.error = "out of memory for a kernel's scratch space"
            return FAILED
        job.scratch, job.scratch_stride = scratch.memory, scratch.stride
    cdef int64_t start = nanoseconds() if site.timed else 0
    run(&job)
    if start:
        site.nanoseconds += nanoseconds() - start
        site.calls += 1
        site.scratch_bytes = max(site.scratch_bytes, scratch_bytes * threads)
    if scratch != NULL:
        trim(scratch)
    return CANCELLED if call.cancel else DONE


cdef int32_t copy_blocks(const int64_t *args, int64_t begin, int64_t end, void *scratch,
                         const int32_t *cancel) noexcept nogil:
    cdef const Transfer *job = <const Transfer *>args
    cdef int64_t start = begin * TASK_BYTES
    memcpy(job.target + start, job.source + start, min(end * TASK_BYTES, job.size) - start)
    return DONE


cdef int32_t fill_blocks(const int64_t *args, int64_t begin, int64_t end, void *scratch,
                         const int32_t *cancel) noexcept nogil:
    cdef const Transfer *job = <const Transfer *>args
    cdef char *target = job.target + begin * TASK_BYTES
    cdef int64_t size = min(end * TASK_BYTES, job.size) - begin * TASK_BYTES, done = job.element_bytes, step
    if memcmp(job.source, job.source + 1, job.element_bytes - 1) == 0:  # all its bytes are equal
        memset(target, job.source[0], size)
        return DONE
    memcpy(target, job.source, done)
    while done < size:
        step = min(done, size - done, <int64_t>PATTERN_BYTES)
        memcpy(target + done, target, step)
        done += step
    return DONE


FUNCTIONS = {
    "dispatch": PyCapsule_New(<void *>dispatch, "comp.vm.native", NULL),
    "copy": PyCapsule_New(<void *>copy, "comp.vm.native", NULL),
    "fill": PyCapsule_New(<void *>fill, "comp.vm.native", NULL),
}
