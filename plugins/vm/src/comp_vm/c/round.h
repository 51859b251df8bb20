/* Work as the pool's threads see it: one cache line. */
#pragma once
#include <string.h>
#include <time.h>

#include "../include/comp_native.h"
#include "policy.h"

typedef struct {
    uint32_t number; /* odd while the caller writes the rest */
    Plan plan;
    CompKernel kernel;
    const void *args;
    const volatile int32_t *cancel;
    char *scratch;
    int64_t scratch_stride;
} Round;

_Static_assert(sizeof(Round) == 64, "a round should reach a worker in one transfer");

static inline int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline void clear_scratch(char *scratch) {
    if (scratch) memset(scratch, 0, COMP_CLEARED_BYTES);
}

static inline void run_units(const Round *round, Units units, char *scratch) {
    const Plan *plan = &round->plan;
    const int64_t size = tasks_in_unit(plan), end = lesser(plan->begin + units.last * size, plan->end);
    round->kernel(round->args, plan->begin + units.first * size, end, scratch, round->cancel);
}
