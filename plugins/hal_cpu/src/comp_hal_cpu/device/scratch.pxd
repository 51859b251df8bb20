from libc.stdint cimport int64_t

cdef struct Scratch:
    char *memory
    int64_t stride  # bytes per thread; it only grows, so a thread's part stays where its cache has it
    int64_t threads

cdef Scratch *reserve(int64_t bytes, int64_t threads) noexcept nogil
cdef void trim(Scratch *scratch) noexcept nogil
