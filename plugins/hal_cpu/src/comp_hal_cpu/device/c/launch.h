/* The device's functions, as the VM imports them: `dispatch`, `copy` and `fill`. */
#pragma once
#include <string.h>

#include "comp_native.h"
#include "scratch.h"

enum {
    TASK_BYTES = 1 << 15,    /* of a copy or a fill */
    PATTERN_BYTES = 1 << 13, /* a fill repeats its own start, which stays in level 1 cache */
};

/* One place in a program that launches a kernel. */
typedef struct {
    const CompThreads *threads;
    CompKernel kernel;
    const int64_t *offsets; /* added to the arguments, to address the arena */
    int64_t element_bytes;  /* of a fill */
    float task_nanoseconds; /* when it last ran */
    int is_watched;         /* by a profile, which wants the next two */
    int64_t most_scratch, moved_bytes;
} Site;

typedef struct {
    const char *source;
    char *target;
    int64_t size, element_bytes;
} Transfer;

static int32_t launch_on_pool(Site *site, CompCall *call, CompKernel kernel, const void *args, int64_t tasks, int64_t bytes) {
    CompWork work = {kernel, args, tasks, &call->cancel};
    Scratch *scratch = NULL;
    if (tasks <= 0) return COMP_DONE;
    if (bytes) {
        const int64_t threads = tasks > 1 ? site->threads->count() : 1, parts = tasks < threads ? tasks : threads;
        if (!(scratch = reserve_scratch(bytes, parts)))
            return call->error = "out of memory for a kernel's scratch space", COMP_FAILED;
        work.scratch = scratch->memory, work.scratch_stride = scratch->stride, work.scratch_parts = parts;
        if (site->is_watched && bytes * parts > site->most_scratch) site->most_scratch = bytes * parts;
    }
    site->threads->run(&work, &site->task_nanoseconds);
    if (scratch) trim_scratch(scratch);
    return call->cancel ? COMP_CANCELLED : COMP_DONE;
}

static inline int32_t launch(Site *site, CompCall *call, CompKernel kernel, const void *args, int64_t tasks, int64_t bytes) {
    if (tasks != 1 || bytes) return launch_on_pool(site, call, kernel, args, tasks, bytes);
    kernel(args, 0, 1, NULL, &call->cancel);
    return call->cancel ? COMP_CANCELLED : COMP_DONE;
}

static int32_t copy_blocks(const void *args, int64_t begin, int64_t end, void *scratch, const volatile int32_t *cancel) {
    const Transfer *transfer = args;
    const int64_t start = begin * TASK_BYTES, stop = end * TASK_BYTES < transfer->size ? end * TASK_BYTES : transfer->size;
    memcpy(transfer->target + start, transfer->source + start, stop - start);
    return COMP_DONE;
}

static int32_t fill_blocks(const void *args, int64_t begin, int64_t end, void *scratch, const volatile int32_t *cancel) {
    const Transfer *transfer = args;
    const int64_t start = begin * TASK_BYTES, stop = end * TASK_BYTES < transfer->size ? end * TASK_BYTES : transfer->size;
    char *target = transfer->target + start;
    if (memcmp(transfer->source, transfer->source + 1, transfer->element_bytes - 1) == 0) /* all its bytes are equal */
        return memset(target, transfer->source[0], stop - start), COMP_DONE;
    memcpy(target, transfer->source, transfer->element_bytes);
    for (int64_t done = transfer->element_bytes, step; done < stop - start; done += step) {
        step = done < PATTERN_BYTES ? done : PATTERN_BYTES;
        memcpy(target + done, target, step < stop - start - done ? step : stop - start - done);
    }
    return COMP_DONE;
}

static inline int32_t transfer(Site *site, CompCall *call, const int64_t *args, CompKernel kernel) {
    const Transfer placed = {
        (char *)args[0] + site->offsets[0], (char *)args[1] + site->offsets[1], args[2], site->element_bytes};
    if (site->is_watched) site->moved_bytes += site->element_bytes ? placed.size : 2 * placed.size;
    return launch(site, call, kernel, &placed, (placed.size + TASK_BYTES - 1) / TASK_BYTES, 0);
}

/* (tasks, scratch bytes per thread, the kernel's arguments...) */
static int32_t cpu_dispatch(Site *site, CompCall *call, const int64_t *args, int64_t count, int64_t *results) {
    int64_t placed[count];
    for (int64_t i = 2; i < count; i++) placed[i - 2] = args[i] + site->offsets[i - 2];
    return launch(site, call, site->kernel, placed, args[0], args[1]);
}

/* (source, target, bytes) */
static int32_t cpu_copy(Site *site, CompCall *call, const int64_t *args, int64_t count, int64_t *results) {
    return transfer(site, call, args, copy_blocks);
}

/* (one element, target, bytes) */
static int32_t cpu_fill(Site *site, CompCall *call, const int64_t *args, int64_t count, int64_t *results) {
    return transfer(site, call, args, fill_blocks);
}
