# cython: language_level=3, cdivision=True
"""Scratch memory for kernels. Each calling thread keeps one block, with a part for every thread that helps it."""

from libc.stdint cimport INT64_MAX, int64_t
from libc.stdlib cimport calloc, free
from posix.mman cimport MADV_HUGEPAGE, madvise
from posix.stdlib cimport posix_memalign

cdef extern from "<pthread.h>" nogil:
    ctypedef unsigned pthread_key_t
    int pthread_key_create(pthread_key_t *key, void (*destroy)(void *) noexcept nogil)
    void *pthread_getspecific(pthread_key_t key)
    int pthread_setspecific(pthread_key_t key, const void *value)

cdef enum:
    PAGE = 1 << 12
    HUGE_PAGE = 1 << 21
    HUGE_FROM = 1 << 18  # a tile on scattered small pages fills the sets of L2 unevenly
    KEPT_PER_THREAD = 1 << 25

cdef pthread_key_t key
pthread_key_create(&key, destroy)


cdef Scratch *reserve(int64_t bytes, int64_t threads) noexcept nogil:
    """The calling thread's block, with at least `bytes` for each of `threads`; NULL if memory is short."""
    cdef Scratch *scratch = <Scratch *>pthread_getspecific(key)
    if scratch == NULL:
        scratch = <Scratch *>calloc(1, sizeof(Scratch))
        if scratch == NULL:
            return NULL
        pthread_setspecific(key, scratch)
    if 0 <= bytes <= scratch.stride and threads <= scratch.threads:
        return scratch
    threads = max(threads, scratch.threads)
    if not 0 <= bytes < INT64_MAX / 2 / threads:
        return NULL
    cdef int64_t stride = round_up(max(bytes, scratch.stride), PAGE)
    cdef int64_t alignment = HUGE_PAGE if stride * threads >= HUGE_FROM else PAGE
    cdef int64_t total = round_up(stride * threads, alignment)
    cdef void *memory
    release(scratch)
    if posix_memalign(&memory, alignment, total):
        return NULL
    if alignment == HUGE_PAGE:
        madvise(memory, total, MADV_HUGEPAGE)
    scratch[0] = Scratch(<char *>memory, stride, threads)
    return scratch


cdef void trim(Scratch *scratch) noexcept nogil:
    """Give back a block too big to keep for the thread's life."""
    if scratch.stride > KEPT_PER_THREAD:
        release(scratch)


cdef inline int64_t round_up(int64_t size, int64_t unit) noexcept nogil:
    return (size + unit - 1) / unit * unit


cdef void release(Scratch *scratch) noexcept nogil:
    free(scratch.memory)
    scratch[0] = Scratch(NULL, 0, 0)


cdef void destroy(void *scratch) noexcept nogil:
    release(<Scratch *>scratch)
    free(scratch)
