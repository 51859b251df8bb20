/* The floating-point mode that programs run in: subnormals are kept, rounding is to nearest, and nothing traps. */
#pragma once
#include <stdint.h>

#if defined(__x86_64__)
enum { COMP_IEEE_MODE = 0x1F80, COMP_STATUS_FLAGS = 0x3F }; /* of MXCSR */
static inline uint64_t comp_read_mode(void) { return __builtin_ia32_stmxcsr(); }
static inline void comp_write_mode(uint64_t mode) { __asm__ volatile("ldmxcsr %0" : : "m"((uint32_t){mode}) : "memory"); }
#elif defined(__aarch64__)
enum { COMP_IEEE_MODE = 0, COMP_STATUS_FLAGS = 0 }; /* of FPCR */
static inline uint64_t comp_read_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static inline void comp_write_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
#include <fenv.h>
enum { COMP_IEEE_MODE = FE_TONEAREST, COMP_STATUS_FLAGS = 0 };
static inline uint64_t comp_read_mode(void) { return fegetround(); }
static inline void comp_write_mode(uint64_t mode) { fesetround(mode); }
#endif

/* Writing the mode stalls the processor, so a thread that is in the right one already is left alone. */
static inline int comp_is_ieee(uint64_t mode) { return (mode & ~(uint64_t)COMP_STATUS_FLAGS) == COMP_IEEE_MODE; }

/* Returns the thread's own mode, for `comp_leave_ieee`. */
static inline uint64_t comp_enter_ieee(void) {
    uint64_t own = comp_read_mode();
    if (!comp_is_ieee(own)) comp_write_mode(COMP_IEEE_MODE);
    return own;
}

static inline void comp_leave_ieee(uint64_t own) {
    if (!comp_is_ieee(own)) comp_write_mode(own);
}
