from libc.stdint cimport int32_t, int64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

ctypedef int32_t (*Kernel)(const int64_t *args, int64_t begin, int64_t end, void *scratch,
                           const int32_t *cancel) noexcept nogil

cdef struct Job:
    Kernel kernel
    const int64_t *args
    int64_t tasks
    char *scratch  # thread i owns the bytes from i * scratch_stride
    int64_t scratch_stride
    const int32_t *cancel

cdef int thread_count() noexcept nogil
cdef void run(const Job *job) noexcept nogil


cdef inline int64_t nanoseconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * 1000000000 + now.tv_nsec
