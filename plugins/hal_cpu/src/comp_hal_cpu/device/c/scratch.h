/* Scratch memory for kernels. Each calling thread keeps one block, with a part for every thread that helps it. */
#pragma once
#include "per_thread.h"
#include "platform.h"

enum {
    PAGE = 1 << 12,
    HUGE_FROM = 1 << 18, /* a tile on scattered small pages fills the sets of L2 unevenly */
    KEPT_PER_THREAD = 1 << 25,
};

typedef struct {
    Held held;
    char *memory;
    int64_t stride; /* bytes per thread; it only grows, so a thread's part stays where its cache has it */
    int64_t parts;
} Scratch;

static void release_scratch(void *block) {
    Scratch *scratch = block;
    free(scratch->memory);
    scratch->memory = NULL, scratch->stride = scratch->parts = 0;
}

static PerThread scratches = {sizeof(Scratch), release_scratch}; /* to be opened before the first launch */

static Scratch *grow_scratch(Scratch *scratch, int64_t bytes, int64_t parts) {
    if (parts < scratch->parts) parts = scratch->parts;
    if (bytes < 0 || bytes >= INT64_MAX / 2 / parts) return NULL;
    const int64_t stride = round_up(bytes > scratch->stride ? bytes : scratch->stride, PAGE);
    const int64_t alignment = stride * parts >= HUGE_FROM ? HUGE_PAGE : PAGE, total = round_up(stride * parts, alignment);
    void *memory;
    release_scratch(scratch);
    if (posix_memalign(&memory, alignment, total)) return NULL;
    if (alignment == HUGE_PAGE) prefer_huge_pages(memory, total);
    scratch->memory = memory, scratch->stride = stride, scratch->parts = parts;
    return scratch;
}

/* The calling thread's block, with at least `bytes` in each of `parts`; NULL if memory is short. */
static inline Scratch *reserve_scratch(int64_t bytes, int64_t parts) {
    Scratch *scratch = own_block(&scratches);
    if (!scratch) return NULL;
    const int fits = (uint64_t)bytes <= (uint64_t)scratch->stride && parts <= scratch->parts;
    return fits ? scratch : grow_scratch(scratch, bytes, parts);
}

/* Gives back a block too big to keep for the thread's life. */
static inline void trim_scratch(Scratch *scratch) {
    if (scratch->stride > KEPT_PER_THREAD) release_scratch(scratch);
}
