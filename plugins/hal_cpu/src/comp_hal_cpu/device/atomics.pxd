# What Cython cannot spell: atomic operations and the spin-wait hint.
from libc.stdint cimport int64_t

cdef extern from *:
    """
    #define comp_load(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
    #define comp_store(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
    #define comp_exchange(p, v) __atomic_exchange_n(p, v, __ATOMIC_SEQ_CST)
    #define comp_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_ACQ_REL)
    #define comp_swap_if(p, old, v) __sync_bool_compare_and_swap(p, old, v)
    #define comp_fence() __atomic_thread_fence(__ATOMIC_SEQ_CST)
    #if defined(__x86_64__)
    #define comp_pause() __builtin_ia32_pause()
    #else
    #define comp_pause() __asm__ volatile("yield")
    #endif
    """
    int64_t load "comp_load" (int64_t *word) noexcept nogil
    void store "comp_store" (int64_t *word, int64_t value) noexcept nogil
    int64_t exchange "comp_exchange" (int64_t *word, int64_t value) noexcept nogil
    int64_t add "comp_add" (int64_t *word, int64_t value) noexcept nogil
    bint swap_if "comp_swap_if" (int64_t *word, int64_t old, int64_t value) noexcept nogil
    void fence "comp_fence" () noexcept nogil
    void pause "comp_pause" () noexcept nogil
