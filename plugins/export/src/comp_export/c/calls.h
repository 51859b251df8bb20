/* The custom calls that the StableHLO plugin makes by itself, and runs in Python. */
#pragma once
#include <stdlib.h>

#include "comp_native.h"

/* SplitMix64's finaliser. */
static inline uint64_t mixed(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

/* `rng.next_key`: a new key for each call, from COMP_SEED. */
static int32_t next_key(const CompCustomCall *call) {
    static uint64_t calls;
    char *rest;
    const uint64_t seed = strtoull(getenv("COMP_SEED") ?: "", &rest, 10);
    if (*rest) return comp_fail(call, "COMP_SEED must be an integer");
    *(uint64_t *)call->results[0].data = mixed(mixed(seed) + 0x9E3779B97F4A7C15u * __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED));
    return COMP_DONE;
}

/* `comp.absent_call`: the branch of another platform was taken. */
static int32_t absent_call(const CompCustomCall *call) { return comp_fail(call, comp_attribute(call, "backend_config")->data); }
