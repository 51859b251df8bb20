/* What the processor offers. `features.py` says where each feature is found. */
#pragma once

#if defined(__x86_64__)
#include <cpuid.h>

enum { OSXSAVE = 1 << 27 };

/* The sets of registers that the operating system saves, as XCR0's bits. */
static inline unsigned saved_state(void) {
    unsigned r[4] = {0};
    __get_cpuid(1, r, r + 1, r + 2, r + 3);
    if (!(r[2] & OSXSAVE)) return 0;
    __asm__ volatile("xgetbv" : "=a"(r[0]), "=d"(r[3]) : "c"(0));
    return r[0];
}

static inline int has_feature(unsigned leaf, unsigned word, unsigned bit, unsigned state) {
    unsigned r[4] = {0};
    __get_cpuid_count(leaf & ~0xFF00u, leaf >> 8 & 0xFF, r, r + 1, r + 2, r + 3);
    return r[word] >> bit & 1 && (!state || (saved_state() & state) == state);
}
#else
#include <sys/auxv.h>

static inline int has_feature(unsigned leaf, unsigned word, unsigned bit, unsigned state) { return getauxval(leaf) >> bit & 1; }
#endif
