/* A bitonic sorting network on vectors of BYTES bytes of the signed type KEY. NAME(x) names its functions, and
 * EXTREME(min or max, a, b) is the instruction for those, where there is one.
 *
 * The keys form a matrix whose rows are vectors, and end up in order column after column. So nearly every
 * comparison is between whole rows: a minimum and a maximum, with no shuffle and no branch.
 */
#include "kernel.h"

#define LANES (BYTES / (int)sizeof(KEY))
#define Row NAME(Row)
typedef KEY Row __attribute__((vector_size(BYTES)));

INLINE void NAME(order)(Row *low, Row *high) {
    const Row a = *low, b = *high;
#ifdef EXTREME
    *low = (Row)EXTREME(min, a, b), *high = (Row)EXTREME(max, a, b);
#else
    const Row swap = (a ^ b) & (a > b);
    *low = a ^ swap, *high = b ^ swap;
#endif
}

/* The next log2(ways) stages of a merge, on `ways` rows at a time in registers. */
INLINE void NAME(stages)(Row *rows, int64_t count, int64_t step, const int ways) {
    const int64_t gap = count / ways * step;
    for (int64_t i = 0; i < count / ways; i++, rows += step) {
        Row held[8];
        UNROLLED for (int j = 0; j < ways; j++) held[j] = rows[j * gap];
        UNROLLED for (int apart = 4; apart; apart /= 2)
            UNROLLED for (int j = 0; j < ways; j++)
                if (apart < ways && !(j & apart)) NAME(order)(held + j, held + j + apart);
        UNROLLED for (int j = 0; j < ways; j++) rows[j * gap] = held[j];
    }
}

/* Sorts columns that rise and then fall. With a `step` of -1 the rows count backward, which sorts them downward. */
static __attribute__((noinline, noclone)) void NAME(merge)(Row *rows, int64_t count, int64_t step) {
    const int left_over = __builtin_ctzll(count) % 3;
    const int64_t part = count >> (left_over ? left_over : 3);
    if (left_over == 1) NAME(stages)(rows, count, step, 2);
    else if (left_over == 2) NAME(stages)(rows, count, step, 4);
    else NAME(stages)(rows, count, step, 8);
    for (int64_t first = 0; first < count && part > 1; first += part)
        part == 8 ? NAME(stages)(rows + first * step, 8, step, 8) : NAME(merge)(rows + first * step, part, step);
}

static __attribute__((noinline, noclone)) void NAME(sort_columns)(Row *rows, int64_t count, int64_t step) {
    if (count > 8) {
        NAME(sort_columns)(rows, count / 2, step);
        NAME(sort_columns)(rows + (count - 1) * step, count / 2, -step);
        NAME(merge)(rows, count, step);
        return;
    }
    Row held[8];
    UNROLLED for (int j = 0; j < 8; j++) held[j] = rows[j * step];
    UNROLLED for (int size = 2; size <= 8; size *= 2)
        UNROLLED for (int apart = size / 2; apart; apart /= 2)
            UNROLLED for (int j = 0; j < 8; j++)
                if (!(j & apart)) NAME(order)(held + j, held + (j ^ (2 * apart == size ? size - 1 : apart)));
    UNROLLED for (int j = 0; j < 8; j++) rows[j * step] = held[j];
}

/* Lane i meets lane i ^ flip of `other`, and keeps the larger key if i has the bit `upper`. */
INLINE Row NAME(meet)(Row row, Row other, const int flip, const int upper) {
    static const union { KEY numbers[16]; Row row; } lanes = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
    other = __builtin_shuffle(other, lanes.row ^ flip);
    NAME(order)(&row, &other);
    return __builtin_shuffle(row, other, lanes.row + (lanes.row & upper) * (LANES / upper));
}

/* Sorts `count` keys in place. `spare` has room for twice as many, and for nine rows more. */
static void NAME(sort_network)(KEY *keys, void *spare, int64_t count) {
    Row *rows = (Row *)(((uintptr_t)spare + BYTES - 1) & -BYTES);
    int64_t height = 8;
    while (height * LANES < count) height *= 2;
    for (int64_t i = count / LANES; i < height; i++) rows[i] = (Row){0} + (KEY)(~0ull >> (65 - 8 * sizeof(KEY)));
    memcpy(rows, keys, count * sizeof(KEY));
    NAME(sort_columns)(rows, height, 1);
    UNROLLED for (int level = 0; level < __builtin_ctz(LANES); level++) {
        const int half = 1 << level;
        for (Row *top = rows, *bottom = rows + height - 1; top < bottom; top++, bottom--) {
            Row a = NAME(meet)(*top, *bottom, 2 * half - 1, half);
            Row b = NAME(meet)(*bottom, *top, 2 * half - 1, half);
            UNROLLED for (int bit = 2; bit >= 0; bit--)
                if (bit < level) a = NAME(meet)(a, a, 1 << bit, 1 << bit), b = NAME(meet)(b, b, 1 << bit, 1 << bit);
            *top = a, *bottom = b;
        }
        NAME(merge)(rows, height, 1);
    }
    for (int64_t first = 0; first < height; first += 256) /* in blocks that stay in cache for all lanes */
        for (int lane = 0; lane < LANES; lane++) {
            const int64_t last = smaller(smaller(first + 256, height), count - lane * height);
            for (int64_t i = first; i < last; i++) keys[lane * height + i] = rows[i][lane];
        }
}

#undef EXTREME
#undef KEY
#undef LANES
#undef NAME
#undef Row
