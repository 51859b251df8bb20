/* What the hand-written kernels share. They are called exactly as generated ones are. */
#pragma once
#include <stdint.h>
#include <string.h>

/* `args` is the dispatch's arguments and then its results, a word each; a kernel reads them as a struct. */
#define KERNEL(name) \
    static int32_t name(const void *args, int64_t begin, int64_t end, void *scratch, const volatile int32_t *cancel)

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")
#define ROLLED _Pragma("GCC unroll 1")
#define JOIN(a, b) JOIN_WORDS(a, b)
#define JOIN_WORDS(a, b) a##_##b

/* Compiled once per instruction set; the dynamic linker picks, which it would do before ThreadSanitizer has started. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED static __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED static
#endif

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
