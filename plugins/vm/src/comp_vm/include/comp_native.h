/* What native code sees of comp's runtime. It needs no Python. Structs only ever grow at their ends. */
#ifndef COMP_NATIVE_H
#define COMP_NATIVE_H
#include <stdint.h>
#include <string.h>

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

typedef enum {
    COMP_OTHER_TYPE, COMP_BOOL, COMP_I8, COMP_I16, COMP_I32, COMP_I64, COMP_U8, COMP_U16, COMP_U32, COMP_U64,
    COMP_F16, COMP_BF16, COMP_F32, COMP_F64, COMP_C64, COMP_C128,
} CompType;

/* Dense and row-major. Arrays of these are passed, so this struct and the next never grow. */
typedef struct {
    void *data;
    const int64_t *shape;
    const char *dtype; /* NumPy's name, which also tells the other types apart */
    int32_t rank;
    int16_t type; /* a CompType */
    int16_t element_bytes;
} CompTensor;

/* An entry of `backend_config`. A number is an I64, F64 or BOOL of rank 0, and a list of numbers has rank 1. A string
   is U8s, and a zero follows them. The entries of dictionaries and other lists have names like "outer.inner". */
typedef struct {
    const char *name;
    CompTensor value;
} CompAttribute;

/* One run of a custom call. Results start out with any contents, and share no memory with the arguments. */
typedef struct CompCustomCall {
    const CompTensor *arguments, *results; /* until `allocate`, a result with an extent of -1 has no data */
    const CompAttribute *attributes;
    int32_t argument_count, result_count, attribute_count;
    void *state; /* of this place in the program; several threads may run it at once */
    CompCall *call;
    const CompThreads *threads;
    /* Each returns NULL, with the error set, if it cannot. Scratch is aligned to 64 bytes and lasts until the return;
       tasks may ask for it too. */
    void *(*allocate)(const struct CompCustomCall *self, int32_t result, const int64_t *shape);
    void *(*scratch)(const struct CompCustomCall *self, int64_t bytes);
} CompCustomCall;

/* Returns 0, or else a status of failure. */
typedef int32_t (*CompCustomFunction)(const CompCustomCall *self);

/* `why` must outlive the call. */
static inline int32_t comp_fail(const CompCustomCall *self, const char *why) {
    self->call->error = why;
    return COMP_FAILED;
}

static inline const CompTensor *comp_attribute(const CompCustomCall *self, const char *name) {
    for (int32_t i = 0; i < self->attribute_count; i++)
        if (strcmp(self->attributes[i].name, name) == 0) return &self->attributes[i].value;
    return NULL;
}

static inline int64_t comp_elements(const CompTensor *tensor) {
    int64_t count = 1;
    for (int32_t i = 0; i < tensor->rank; i++) count *= tensor->shape[i];
    return count;
}

#endif
