/* Kernels that do nothing but multiply-add, or read: their speed is the machine's limit. */
#pragma once
#include "kernel.h"

enum { CHAINS = 12 }; /* independent sums, enough to hide the latency of a multiply-add */

#define DEFINE_MULTIPLY_ADDS(name, bytes, attributes)                                     \
    attributes static float name(int64_t flops, float factor) {                           \
        typedef float Vector __attribute__((vector_size(bytes)));                         \
        Vector sums[CHAINS];                                                              \
        for (int i = 0; i < CHAINS; i++) sums[i] = (Vector){0} + (float)i;                \
        for (; flops > 0; flops -= 2 * CHAINS * bytes / sizeof(float))                    \
            UNROLLED for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * factor + factor; \
        for (int i = 1; i < CHAINS; i++) sums[0] += sums[i];                              \
        float total = 0;                                                                  \
        for (int lane = 0; lane < bytes / (int)sizeof(float); lane++) total += sums[0][lane]; \
        return total;                                                                     \
    }

DEFINE_MULTIPLY_ADDS(multiply_adds_16, 16, )
#if defined(__x86_64__)
DEFINE_MULTIPLY_ADDS(multiply_adds_32, 32, __attribute__((target("avx2,fma"))))
DEFINE_MULTIPLY_ADDS(multiply_adds_64, 64, __attribute__((target("avx512f"))))
#endif

KERNEL(comp_multiply_adds) {
    const struct { int64_t flops_per_task; float *totals; } *job = args;
    float (*widest)(int64_t, float) = multiply_adds_16;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2")) widest = multiply_adds_32;
    if (__builtin_cpu_supports("avx512f")) widest = multiply_adds_64;
#endif
    for (int64_t task = begin; task < end; task++) job->totals[task] = widest(job->flops_per_task, 0.5f);
    return 0;
}

/* Several streams at once, as one leaves the prefetchers idle. */
VECTORISED uint32_t sum_words(const uint32_t *words, int64_t count) {
    const int64_t quarter = count / 4;
    uint32_t total = 0;
    for (int64_t i = 0; i < quarter; i++)
        total += words[i] + words[i + quarter] + words[i + 2 * quarter] + words[i + 3 * quarter];
    return total;
}

KERNEL(comp_read_words) {
    const struct { int64_t words_per_task; const uint32_t *words; uint32_t *totals; } *job = args;
    for (int64_t task = begin; task < end; task++)
        job->totals[task] = sum_words(job->words + task * job->words_per_task, job->words_per_task);
    return 0;
}
