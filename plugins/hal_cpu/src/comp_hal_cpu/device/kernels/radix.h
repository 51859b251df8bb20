/* A stable sort of items: 64-bit words with a key in the high half and any cargo in the low half. */
#pragma once
#include "kernel.h"

enum { FEW_ITEMS = 96, MANY_ITEMS = 1536, LANES = 8 };

typedef int32_t Lanes __attribute__((vector_size(4 * LANES)));

/* Counts for each item how many go before it. That is quadratic, but has no branch to mispredict. */
VECTORISED void sort_by_rank(const uint64_t *items, uint64_t *sorted, int64_t count) {
    int32_t keys[FEW_ITEMS + LANES];
    for (int i = 0; i < count; i++) keys[i] = (int32_t)((items[i] >> 32) ^ 0x80000000u);
    memset(keys + count, 0, sizeof(Lanes));
    for (int first = 0; first < count; first += LANES) {
        Lanes mine, rank = {0}, position = (Lanes){0, 1, 2, 3, 4, 5, 6, 7} + first;
        memcpy(&mine, keys + first, sizeof mine);
        for (int other = 0; other < count; other++)
            rank -= (keys[other] < mine) | ((keys[other] == mine) & (other < position));
        for (int lane = 0; lane < smaller(LANES, count - first); lane++) sorted[rank[lane]] = items[first + lane];
    }
}

/* One pass for each digit in which the keys differ, least significant first. */
INLINE uint64_t *sort_by_digits(uint64_t *items, uint64_t *spare, int64_t count, const int digits) {
    const int bits = (32 + digits - 1) / digits;
    const uint32_t mask = (1u << bits) - 1;
    uint32_t starts[digits][1 << bits];
    memset(starts, 0, sizeof starts);
    for (int64_t i = 0; i < count; i++)
        for (int digit = 0; digit < digits; digit++) starts[digit][items[i] >> (32 + digit * bits) & mask]++;
#pragma GCC unroll 4
    for (int digit = 0; digit < digits; digit++) {
        const int shift = 32 + digit * bits;
        uint32_t *next = starts[digit], total = 0;
        if (next[items[0] >> shift & mask] == count) continue;
        for (uint32_t value = 0; value <= mask; value++) {
            uint32_t size = next[value];
            next[value] = total;
            total += size;
        }
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) spare[next[items[i] >> shift & mask]++] = items[i];
        uint64_t *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

/* Returns whichever of the two arrays then holds the items in order. */
static uint64_t *sort_items(uint64_t *items, uint64_t *spare, int64_t count) {
    if (count >= MANY_ITEMS) return sort_by_digits(items, spare, count, 3);
    if (count > FEW_ITEMS) return sort_by_digits(items, spare, count, 4);
    sort_by_rank(items, spare, count);
    return spare;
}
