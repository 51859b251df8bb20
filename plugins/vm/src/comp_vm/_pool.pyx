# cython: language_level=3
"""The thread pool of c/pool.h, for Python and the interpreter."""

from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int32_t, int64_t

cdef extern from "c/pool.h" nogil:
    ctypedef struct ThreadCosts:
        float transfer, waking, arrival
    ctypedef void *CompKernel
    ctypedef struct CompWork:
        CompKernel kernel
        const void *args
        int64_t tasks
        const int32_t *cancel
        char *scratch
        int64_t scratch_stride, scratch_parts
    ctypedef struct CompThreads:
        pass
    enum:
        MAX_THREADS
    const CompThreads pool_threads
    ctypedef struct GroupLimits:
        int64_t cores, bytes
    GroupLimits read_group_limits "group_limits" (const char *root)
    int count_allowed_cores "allowed_cores" ()
    int pool_usable_size()
    int64_t pool_clock()
    void pool_run(const CompWork *work, float *task_ns)
    void pool_forget_workers() noexcept
    void pool_configure(int size, int cores, ThreadCosts costs)
    void pool_time_meeting(int64_t *until_start, int64_t *until_end)
    int pthread_atfork(void *prepare, void *parent, void (*child)() noexcept nogil)

pthread_atfork(NULL, NULL, pool_forget_workers)

MOST_THREADS = MAX_THREADS
CAPSULE = PyCapsule_New(<void *>&pool_threads, "comp.vm.threads", NULL)


cdef const void *threads() noexcept nogil:
    return &pool_threads


cdef int64_t clock() noexcept nogil:
    return pool_clock()


def group_limits(bytes root=b""):
    return read_group_limits(root)


def allowed_cores():
    return count_allowed_cores()


def usable_size():
    return pool_usable_size()


def clock_ns():
    return pool_clock()


def configure(int size, int replayed_cores=0, float transfer=0, float waking=0, float arrival=0):
    with nogil:
        pool_configure(size, replayed_cores, ThreadCosts(transfer, waking, arrival))


def time_meetings(int count):
    cdef int64_t until_start, until_end
    times = []
    for _ in range(count):
        with nogil:
            pool_time_meeting(&until_start, &until_end)
        times.append((until_start, until_end))
    return times


def run_kernel(size_t kernel, const int64_t[::1] arguments, int64_t tasks, size_t scratch=0, int64_t scratch_stride=0,
               float task_ns=0):
    """Run a kernel outside any program, with scratch for every thread or none. Returns the time of one task."""
    cdef int32_t cancel = 0
    cdef CompWork work = CompWork(<CompKernel>kernel, &arguments[0], tasks, &cancel, <char *>scratch, scratch_stride,
                                  MAX_THREADS)
    with nogil:
        pool_run(&work, &task_ns)
    return task_ns
