/* `memmove`, on the pool's threads where that pays. */
#pragma once
#include <string.h>

#include "../include/comp_native.h"

enum { COPIED_PER_TASK = 1 << 15, COPIED_PER_NANOSECOND = 12 }; /* bytes */

typedef struct {
    char *target;
    const char *source;
    int64_t size;
} Copy;

static int32_t copy_tasks(const void *args, int64_t begin, int64_t end, void *scratch, const volatile int32_t *cancel) {
    const Copy *copy = args;
    const int64_t start = begin * COPIED_PER_TASK, stop = end * COPIED_PER_TASK;
    memcpy(copy->target + start, copy->source + start, (stop < copy->size ? stop : copy->size) - start);
    return COMP_DONE;
}

static inline void copy_bytes(const CompThreads *threads, void *target, const void *source, int64_t size) {
    const Copy copy = {target, source, size};
    if (size <= COPIED_PER_TASK || (copy.target < copy.source + size && copy.source < copy.target + size)) {
        memmove(target, source, size);
        return;
    }
    float task_nanoseconds = COPIED_PER_TASK / COPIED_PER_NANOSECOND;
    threads->run(&(CompWork){copy_tasks, &copy, (size + COPIED_PER_TASK - 1) / COPIED_PER_TASK}, &task_nanoseconds);
}
