from libc.stdint cimport int64_t

cdef const void *threads() noexcept nogil
cdef int64_t clock() noexcept nogil
