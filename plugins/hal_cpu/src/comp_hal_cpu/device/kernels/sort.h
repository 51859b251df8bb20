/* Sort and top-k of rows with unsigned keys of 4 or 8 bytes. */
#pragma once
#include "items.h"

enum { ITEM_BYTES = 24, SLACK_BYTES = 512 }; /* of scratch: for each element of a row, and more */

typedef struct {
    const char *data;
    int64_t width;
} Column;

/* One row's keys, most significant first, seen as a sequence of 32-bit halves. */
typedef struct {
    const Column *columns;
    int64_t count, start;
    uint32_t flip; /* makes a half a signed key that sorts in the wanted direction */
} Keys;

/* Orders positions, the cargo of `items`, by the keys from one half on. Later halves only settle ties. */
static void sort_positions(const Keys *keys, int64_t column, int is_low, int64_t *items, int64_t *spare,
                           int64_t count) {
    const int64_t stride = keys->columns[column].width / 4;
    const int is_high = stride == 2 && !is_low;
    const uint32_t *halves = (const uint32_t *)keys->columns[column].data + keys->start * stride + is_high;
    for (int64_t i = 0; i < count; i++) {
        uint32_t position = (uint32_t)items[i];
        items[i] = (uint64_t)(halves[position * stride] ^ keys->flip) << 32 | position;
    }
    sort_items(items, spare, count);
    if (!is_high && ++column == keys->count) return;
    for (int64_t first = 0, last; first < count; first = last) {
        for (last = first + 1; last < count && items[last] >> 32 == items[first] >> 32;) last++;
        if (last - first > 1) sort_positions(keys, column, is_high, items + first, spare, last - first);
    }
}

INLINE void gather_as(char *target, const char *source, const int64_t *items, int64_t count, const int64_t width) {
    for (int64_t i = 0; i < count; i++) memcpy(target + i * width, source + (uint32_t)items[i] * width, width);
}

/* Calls a function whose last argument is the width of an element, with that as a constant. */
#define FOR_WIDTH(width, function, ...)                                                                     \
    (width == 1 ? function(__VA_ARGS__, 1) : width == 2 ? function(__VA_ARGS__, 2) : width == 4 ? function(__VA_ARGS__, 4) \
                                                                                                : function(__VA_ARGS__, 8))

/* Values can usually be recovered from their keys: the bits in which the two differ depend only on the key's sign.
 * If that holds in this row, which a NaN or -0 may spoil, sort the keys alone. Returns whether it did. */
VECTORISED int sort_without_positions(const int32_t *keys, const int32_t *values, int32_t *sorted, int64_t count,
                                      void *spare) {
    int32_t any_high = 0, all_high = -1, any_low = 0, all_low = -1;
    for (int64_t i = 0; i < count; i++) {
        const int32_t is_high = keys[i] >> 31, difference = keys[i] ^ values[i];
        any_high |= difference & is_high, all_high &= difference | ~is_high;
        any_low |= difference & ~is_high, all_low &= difference | is_high;
        sorted[i] = keys[i] ^ INT32_MIN;
    }
    if ((any_high & ~all_high) | (any_low & ~all_low)) return 0;
    sort_network_32(sorted, spare, count);
    for (int64_t i = 0; i < count; i++) sorted[i] ^= INT32_MIN ^ (sorted[i] < 0 ? any_low : any_high);
    return 1;
}

/* Sorts the elements from `start` on. `columns` has the keys, and then the values, which each have a result. */
static void sort_row(const Column *columns, int64_t keys, int64_t values, char *const *results, int64_t start,
                     int64_t length, int64_t *items) {
    const Column *value = columns + keys;
    if (keys == 1 && values == 1 && columns->width == 4 && value->width == 4 && length > FEW_ITEMS && HAS_NETWORKS &&
        sort_without_positions((const int32_t *)columns->data + start, (const int32_t *)value->data + start,
                               (int32_t *)*results + start, length, items))
        return;
    for (int64_t i = 0; i < length; i++) items[i] = i;
    sort_positions(&(Keys){columns, keys, start, INT32_MIN}, 0, 0, items, items + length, length);
    for (int64_t v = 0; v < values; v++) {
        const int64_t width = value[v].width;
        FOR_WIDTH(width, gather_as, results[v] + start * width, value[v].data + start * width, items, length);
    }
}

typedef struct {
    int64_t rows, rows_per_task, length, keys, values;
    Column columns[]; /* the keys, then the values; after them, a result for each value */
} Sort;

KERNEL(comp_sort) {
    const Sort *job = args;
    char *const *results = (char *const *)(job->columns + job->keys + job->values);
    for (int64_t row = begin * job->rows_per_task; row < smaller(end * job->rows_per_task, job->rows); row++) {
        if (*cancel) return 1;
        sort_row(job->columns, job->keys, job->values, results, row * job->length, job->length, scratch);
    }
    return 0;
}

typedef struct {
    int64_t rows, rows_per_task, length, k;
    Column keys;
    int32_t *positions;
} TopK;

enum { SKIPPED_KEYS = 32, SPARE_CANDIDATES = 32 };

/* Collects the positions whose keys beat the k-th best so far, and cuts the list back to k whenever it fills. */
#define DEFINE_TOP_K(name, Key)                                                                         \
    VECTORISED void name(const Keys *keys, int64_t length, int64_t k, int64_t *items) {                \
        const Key *row = (const Key *)keys->columns->data + keys->start;                                \
        const int64_t room = smaller(2 * k + SPARE_CANDIDATES, length);                                 \
        int64_t count = room, next = room;                                                              \
        for (int64_t i = 0; i < room; i++) items[i] = i;                                                \
        for (;;) {                                                                                      \
            sort_positions(keys, 0, 0, items, items + count, count);                                    \
            if (next == length) return;                                                                 \
            const Key least = row[(uint32_t)items[k - 1]];                                              \
            for (count = k; count + SKIPPED_KEYS <= room && next < length;) {                           \
                const int64_t stop = smaller(next + SKIPPED_KEYS, length);                              \
                Key any = stop - next < SKIPPED_KEYS;                                                   \
                if (!any)                                                                               \
                    _Pragma("GCC unroll 1") for (int i = 0; i < SKIPPED_KEYS; i++) any |= row[next + i] > least; \
                for (; any && next < stop; next++) {                                                    \
                    items[count] = next;                                                                \
                    count += row[next] > least;                                                         \
                }                                                                                       \
                next = stop;                                                                            \
            }                                                                                           \
            if (next == length && count == k) return;                                                   \
        }                                                                                               \
    }

DEFINE_TOP_K(top_k_32, uint32_t)
DEFINE_TOP_K(top_k_64, uint64_t)

KERNEL(comp_top_k) {
    const TopK *job = args;
    int64_t *items = scratch;
    for (int64_t row = begin * job->rows_per_task; row < smaller(end * job->rows_per_task, job->rows); row++) {
        if (*cancel || !job->k) return *cancel;
        const Keys keys = {&job->keys, 1, row * job->length, INT32_MAX};
        (job->keys.width == 4 ? top_k_32 : top_k_64)(&keys, job->length, job->k, items);
        for (int64_t i = 0; i < job->k; i++) job->positions[row * job->k + i] = (int32_t)items[i];
    }
    return 0;
}
