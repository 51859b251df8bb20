/* Sort and top-k of rows so long that each needs several tasks. Both have one right answer, so the cuts change no bit.
 *
 * The sort is a sample sort. Four kernels in turn pick splitters, find each element's bucket, deal the elements out in
 * their order, and sort each bucket. Positions settle ties with a splitter, so equal keys fill buckets evenly too.
 */
#pragma once
#include "sort.h"

enum { MOST_PIECES = 256, SAMPLES_PER_PIECE = 16, SEARCHES = 8 };

/* A row has `pieces` stretches and as many buckets, a power of two. Each is a task. */
typedef struct {
    int64_t pieces, length, keys, values;
    Column columns[]; /* the keys, then the values; after them, each kernel's own tensors */
} LongSort;

INLINE const void *after_columns(const LongSort *job) { return job->columns + job->keys + job->values; }
INLINE int64_t start_of(int64_t piece, int64_t pieces, int64_t length) { return piece * length / pieces; }

INLINE uint64_t key_at(const Column *column, int64_t at) {
    return column->width == 4 ? ((const uint32_t *)column->data)[at] : ((const uint64_t *)column->data)[at];
}

/* Gives the positions of the last elements of all buckets but the last. A task is a row; scratch as for the samples. */
KERNEL(comp_sort_splitters) {
    const LongSort *job = args;
    const struct { int32_t *splitters; } *own = after_columns(job);
    const int64_t count = SAMPLES_PER_PIECE * job->pieces, gap = job->length / count;
    int64_t *items = scratch;
    for (int64_t row = begin; row < end; row++) {
        for (int64_t i = 0; i < count; i++) /* at uneven places, or a period in the keys could hide most of them */
            items[i] = start_of(i, count, job->length) + ((uint32_t)(i * i * 0x9E3779B9u) * gap >> 32);
        sort_positions(&(Keys){job->columns, job->keys, row * job->length, INT32_MIN}, 0, 0, items, items + count, count);
        for (int64_t piece = 0; piece < job->pieces; piece++)
            own->splitters[row * job->pieces + piece] = items[(piece + 1) * SAMPLES_PER_PIECE - 1];
    }
    return 0;
}

static int is_before(const LongSort *job, int64_t a, int64_t b) {
    for (const Column *column = job->columns; column < job->columns + job->keys; column++)
        if (key_at(column, a) != key_at(column, b)) return key_at(column, a) < key_at(column, b);
    return a < b;
}

/* The first 64 bits of what an element is ordered by: its keys, and then its position. */
INLINE uint64_t prefix_at(const LongSort *job, int64_t start, int64_t position) {
    const uint64_t first = key_at(job->columns, start + position);
    if (job->columns->width == 8) return first;
    if (job->keys == 1) return first << 32 | position;
    return first << 32 | key_at(job->columns + 1, start + position) >> (8 * job->columns[1].width - 32);
}

KERNEL(comp_sort_buckets) {
    const LongSort *job = args;
    const struct { const int32_t *splitters; uint8_t *buckets; int32_t *counts; } *own = after_columns(job);
    const int64_t pieces = job->pieces;
    for (int64_t task = begin; task < end && !*cancel; task++) {
        const int64_t row = task / pieces, start = row * job->length;
        const int64_t last = start_of(task % pieces + 1, pieces, job->length);
        const int32_t *splitters = own->splitters + row * pieces;
        uint64_t bounds[MOST_PIECES];
        int32_t counts[MOST_PIECES] = {0};
        for (int64_t piece = 0; piece < pieces; piece++) bounds[piece] = prefix_at(job, start, splitters[piece]);
        for (int64_t i = start_of(task % pieces, pieces, job->length); i < last; i += SEARCHES) {
            uint64_t prefixes[SEARCHES], found[SEARCHES] = {0}; /* Several searches at once hide each other's loads. */
            UNROLLED for (int s = 0; s < SEARCHES; s++) prefixes[s] = prefix_at(job, start, smaller(i + s, last - 1));
            for (uint64_t half = pieces / 2; half; half /= 2)
                UNROLLED for (int s = 0; s < SEARCHES; s++)
                    found[s] += half & -(uint64_t)(bounds[found[s] + half - 1] < prefixes[s]);
            for (int s = 0; s < smaller(SEARCHES, last - i); s++) {
                uint64_t bucket = found[s];
                if (bounds[bucket] == prefixes[s]) {
                    bucket = 0;
                    for (uint64_t half = pieces / 2; half; half /= 2)
                        bucket += half * is_before(job, start + splitters[bucket + half - 1], start + i + s);
                }
                own->buckets[start + i + s] = bucket, counts[bucket]++;
            }
        }
        memcpy(own->counts + task * pieces, counts, pieces * sizeof *counts);
    }
    return *cancel;
}

INLINE void deal_as(char *target, const char *source, const uint8_t *buckets, int32_t *next, int64_t count,
                    const int64_t width) {
    for (int64_t i = 0; i < count; i++) {
        char *place = target + next[buckets[i]]++ * width;
        __builtin_prefetch(place + 64, 1); /* There are more streams than the CPU follows. */
        memcpy(place, source + i * width, width);
    }
}

/* Gives where each bucket starts, and each column in the order of the buckets. */
KERNEL(comp_sort_deal) {
    const LongSort *job = args;
    const struct { const uint8_t *buckets; const int32_t *counts; int32_t *starts; char *dealt[]; } *own = after_columns(job);
    const int64_t pieces = job->pieces;
    for (int64_t task = begin; task < end && !*cancel; task++) {
        const int64_t row = task / pieces, piece = task % pieces, first = start_of(piece, pieces, job->length);
        const int64_t count = start_of(piece + 1, pieces, job->length) - first, start = row * job->length;
        int32_t sizes[MOST_PIECES] = {0}, places[MOST_PIECES], next[MOST_PIECES];
        for (int64_t other = 0; other < pieces; other++) {
            if (other == piece) memcpy(places, sizes, sizeof sizes);
            for (int64_t b = 0; b < pieces; b++) sizes[b] += own->counts[(row * pieces + other) * pieces + b];
        }
        for (int64_t b = 0, total = 0; b < pieces; total += sizes[b++]) {
            places[b] += total;
            if (b == piece) own->starts[task] = total;
        }
        for (int64_t c = 0; c < job->keys + job->values; c++) {
            const int64_t width = job->columns[c].width;
            memcpy(next, places, sizeof next);
            FOR_WIDTH(width, deal_as, own->dealt[c] + start * width, job->columns[c].data + (start + first) * width,
                      own->buckets + start + first, next, count);
        }
    }
    return *cancel;
}

/* Scratch is for a bucket of `usual` elements. A larger one works in its own part of `room`, which has as many bytes
 * for each element as scratch, and as many more for each bucket. */
KERNEL(comp_sort_dealt) {
    const LongSort *job = args;
    const struct { int64_t usual; const int32_t *starts; char *room, *results[]; } *own = after_columns(job);
    for (int64_t task = begin; task < end && !*cancel; task++) {
        const int64_t start = task / job->pieces * job->length + own->starts[task];
        const int64_t count = ((task + 1) % job->pieces ? own->starts[task + 1] : job->length) - own->starts[task];
        void *items = count <= own->usual ? scratch : own->room + start * ITEM_BYTES + task * SLACK_BYTES;
        sort_row(job->columns, job->keys, job->values, own->results, start, count, items);
    }
    return *cancel;
}

/* The best k of each of a row's pieces, with their keys. Given `origins`, it reports those in place of positions; so a
 * second call, with one piece, finds the best of the best. */
KERNEL(comp_top_k_of_pieces) {
    const struct { int64_t pieces, length, k; Column keys; const int32_t *origins; int32_t *positions; char *best; } *job = args;
    int64_t *items = scratch;
    for (int64_t task = begin; task < end && !*cancel; task++) {
        const int64_t first = start_of(task % job->pieces, job->pieces, job->length), width = job->keys.width;
        const int64_t count = start_of(task % job->pieces + 1, job->pieces, job->length) - first;
        const Keys keys = {&job->keys, 1, task / job->pieces * job->length + first, INT32_MAX};
        (width == 4 ? top_k_32 : top_k_64)(&keys, count, job->k, items);
        FOR_WIDTH(width, gather_as, job->best + task * job->k * width, job->keys.data + keys.start * width, items, job->k);
        for (int64_t i = 0; i < job->k; i++)
            job->positions[task * job->k + i] =
                job->origins ? job->origins[keys.start + (uint32_t)items[i]] : first + (uint32_t)items[i];
    }
    return *cancel;
}
