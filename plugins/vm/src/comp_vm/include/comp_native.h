/* What native code sees of comp's runtime. It needs no Python. Structs only ever grow at their ends. */
#ifndef COMP_NATIVE_H
#define COMP_NATIVE_H
#include <stdint.h>

enum { COMP_DONE, COMP_CANCELLED, COMP_FAILED };

/* One call of a program's function. Long work polls `cancel`; whoever returns COMP_FAILED sets `error`. */
typedef struct {
    volatile int32_t cancel;
    const char *error;
} CompCall;

/* Runs the tasks [begin, end). */
typedef int32_t (*CompKernel)(const void *args, int64_t begin, int64_t end, void *scratch, const volatile int32_t *cancel);

enum { COMP_CLEARED_BYTES = 64 };

/* Tasks that may run in any order, on any threads. */
typedef struct {
    CompKernel kernel;
    const void *args;
    int64_t tasks;
    const volatile int32_t *cancel;
    char *scratch; /* NULL, or a part for each thread, whose first COMP_CLEARED_BYTES the pool sets to zero */
    int64_t scratch_stride, scratch_parts;
} CompWork;

/* The process's thread pool. */
typedef struct {
    /* Returns when all tasks have run. `task_nanoseconds` is a guess at one task's time, or 0 for none, and is
       replaced by a measure. Work that is started from inside a task runs on that task's thread. */
    void (*run)(const CompWork *work, float *task_nanoseconds);
    /* How many threads work started now could have, the caller's included. */
    int32_t (*count)(void);
    /* Workers stop spinning, since other threads are about to need the cores. */
    void (*rest)(void);
} CompThreads;

#endif
