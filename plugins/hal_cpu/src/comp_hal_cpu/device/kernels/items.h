/* Sorts items: 64-bit words with a signed key in the high half, and in the low half a position that rises. */
#pragma once
#include "kernel.h"

#if defined(__x86_64__)
#include <immintrin.h>
#pragma GCC push_options
#pragma GCC target("avx2") /* AVX-512 measured no faster */
#define BYTES 32
#define EXTREME(which, a, b) _mm256_##which##_epi32((__m256i)a, (__m256i)b)
#define HAS_NETWORKS __builtin_cpu_supports("avx2")
#else
#include <arm_neon.h>
#define BYTES 16
#define EXTREME(which, a, b) v##which##q_s32(a, b)
#define HAS_NETWORKS 1
#endif

#define KEY int32_t
#define NAME(name) name##_32
#include "network.h"

#define KEY int64_t
#define NAME(name) name##_64
#include "network.h"

#if defined(__x86_64__)
#pragma GCC pop_options
#endif
#undef BYTES

enum { FEW_ITEMS = 10, MANY_ITEMS = 1024, DIGITS = 3, DIGIT_BITS = 11 };

static void sort_by_insertion(int64_t *items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        int64_t carried = items[i];
        for (int64_t j = 0; j < i; j++) {
            const int64_t other = items[j];
            items[j] = carried < other ? carried : other;
            carried = carried < other ? other : carried;
        }
        items[i] = carried;
    }
}

INLINE uint32_t digit_of(int64_t item, const int digit) {
    return ((uint64_t)item ^ 1ull << 63) >> (32 + digit * DIGIT_BITS) & ((1 << DIGIT_BITS) - 1);
}

/* A radix sort: one pass for each digit in which the keys differ, least significant first. */
static void sort_by_digits(int64_t *items, int64_t *spare, int64_t count) {
    uint32_t starts[DIGITS][1 << DIGIT_BITS] = {{0}};
    int64_t *from = items, *to = spare;
    for (int64_t i = 0; i < count; i++)
        for (int digit = 0; digit < DIGITS; digit++) starts[digit][digit_of(items[i], digit)]++;
    UNROLLED for (int digit = 0; digit < DIGITS; digit++) {
        uint32_t *next = starts[digit], total = 0;
        if (next[digit_of(*from, digit)] == count) continue;
        for (int value = 0; value < 1 << DIGIT_BITS; value++) {
            const uint32_t size = next[value];
            next[value] = total;
            total += size;
        }
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) to[next[digit_of(from[i], digit)]++] = from[i];
        int64_t *const read = from;
        from = to, to = read;
    }
    if (from != items) memcpy(items, from, count * sizeof *items);
}

/* `spare` has room for twice the items, and 512 bytes more. */
static void sort_items(int64_t *items, int64_t *spare, int64_t count) {
    if (count <= (HAS_NETWORKS ? FEW_ITEMS : 8 * FEW_ITEMS)) sort_by_insertion(items, count);
    else if (count <= MANY_ITEMS && HAS_NETWORKS) sort_network_64(items, spare, count);
    else sort_by_digits(items, spare, count);
}
