/* What a LAPACK call works on: its place in a program, the sizes of one run, and one item of its batch. */
#pragma once
#include <limits.h>

#include "comp_native.h"

enum { MOST_TENSORS = 10, MOST_PARAMETERS = 16 };

/* A routine of LAPACK or BLAS. All their parameters are pointers, and the calling convention ignores extra ones. */
typedef void (*Fortran)(const void *, const void *, const void *, const void *, const void *, const void *, const void *,
                        const void *, const void *, const void *, const void *, const void *, const void *, const void *,
                        const void *, const void *);

static inline void call_fortran(Fortran routine, const void *const p[MOST_PARAMETERS]) {
    routine(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9], p[10], p[11], p[12], p[13], p[14], p[15]);
}
#define CALL(routine, ...) call_fortran(routine, (const void *[MOST_PARAMETERS]){__VA_ARGS__})

/* The extents that signatures name. K is the lesser of M and N, and E is N - 1. ANY is of a result that is not asked for. */
typedef enum { M, N, T, R, K, E, ANY, EXTENT_NAMES } Extent;

/* One item of an argument or a result. */
typedef struct {
    int8_t rank, extents[2];
    int8_t is_batched;
    int8_t source; /* the argument that a result overwrites, or -1 */
} Form;

typedef struct Item Item;
typedef struct Routine Routine;
typedef struct Precision Precision;

/* `_calls.pyx` fills it in. */
typedef struct {
    const Routine *routine;
    const Precision *precision;
    Fortran function, gemm, herk, trsm, trsv, laswp;
    int options[4];
    Form forms[MOST_TENSORS];
    float item_nanoseconds; /* when it last ran */
} Site;

/* In elements of the matrix's type, of its real type, and ints. */
typedef struct { double work, reals, integers; } Workspace;

typedef struct {
    const CompCustomCall *call;
    const Site *site;
    int size[EXTENT_NAMES], m, n;
    int64_t items;
    int64_t bytes[MOST_TENSORS];  /* of one item of each tensor */
    int64_t staged[MOST_TENSORS]; /* where its column-major copy is in a thread's scratch, or 0 */
    int64_t work, reals, integers, scratch_bytes;
    int lwork, lrwork, liwork;
} Problem;

struct Item {
    void *at[MOST_TENSORS]; /* the arguments, then the results, as the routine wants them laid out */
    void *work, *reals;
    int *integers, lwork, lrwork, liwork;
    Workspace *wanted; /* not NULL if this is only a query, to which a routine may add what LAPACK does not tell */
};

typedef enum {
    ROW_MAJOR = 1,    /* it reads matrices where they lie */
    HAS_WORK = 2,     /* it answers a query for its workspace */
    ITERATES = 4,     /* it may never end on NaN or infinity */
    TILED = 8,        /* it cuts a big matrix up for the pool */
    SINGLE_LOOP = 16, /* it uses no BLAS, and so no threads */
} Trait;

struct Routine {
    const char *name;
    void (*solve)(const Item *, const Problem *, const int *options, void *const *at, Fortran function);
    int traits;
    const char *(*objection)(const Problem *); /* to sizes that LAPACK would refuse */
    int (*is_small)(const Problem *);          /* so that plain loops do it, without LAPACK */
};

/* What depends on the type of the elements: see typed.h. */
struct Precision {
    int bytes, is_complex;
    const void *one, *minus_one; /* their real parts come first, so they serve as reals too */
    double (*real_part)(const void *);
    int (*is_finite)(const void *, int64_t count);
    void (*transpose)(void *target, const void *source, int64_t rows, int64_t columns, int64_t first, int64_t last);
    void (*join_conjugates)(void *vectors, const void *packed, const void *imaginary, int64_t n);
    int (*small_getrf)(void *a, int *pivots, int m, int n);
    int (*small_potrf)(void *a, int n, int is_lower);
    void (*small_trsm)(const void *a, void *b, int m, int n, const void *alpha, const int options[4]);
    void (*perturbed_gtsv)(void *const bands[3], void *b, int64_t n, int64_t count, void *work);
};

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t parts_of(int64_t size, int64_t part) { return (size + part - 1) / part; }

static inline const CompTensor *tensor_at(const CompCustomCall *call, int i) {
    return i < call->argument_count ? &call->arguments[i] : &call->results[i - call->argument_count];
}

/* Reads the batch and the named extents from the arguments. Types and ranks were checked at load. */
static inline const char *read_sizes(Problem *p) {
    const CompTensor *first = p->call->arguments;
    const int batch_rank = first->rank - p->site->forms[0].rank;
    for (int name = 0; name < EXTENT_NAMES; name++) p->size[name] = -1;
    p->items = 1;
    for (int d = 0; d < batch_rank; d++) p->items *= first->shape[d];
    for (int i = 0; i < p->call->argument_count; i++) {
        const Form *form = &p->site->forms[i];
        const int64_t *shape = p->call->arguments[i].shape;
        for (int d = 0; form->is_batched && d < batch_rank; d++)
            if (*shape++ != first->shape[d]) return "their batches differ";
        p->bytes[i] = p->call->arguments[i].element_bytes;
        for (int d = 0; d < form->rank; d++) {
            int *size = &p->size[form->extents[d]];
            if (shape[d] > INT_MAX) return "LAPACK takes extents below 2^31";
            if (*size >= 0 && *size != shape[d]) return "their extents do not agree";
            p->bytes[i] *= *size = shape[d];
        }
    }
    p->n = p->size[N], p->m = p->size[M] < 0 ? p->n : p->size[M];
    p->size[K] = least(p->m, p->n), p->size[E] = most(p->n - 1, 0);
    return NULL;
}

/* Allocates the results of dynamic shape, and checks the others. */
static inline int shape_results(Problem *p) {
    const CompCustomCall *call = p->call;
    const int batch_rank = call->arguments->rank - p->site->forms[0].rank;
    int64_t shape[batch_rank + 2];
    for (int d = 0; d < batch_rank; d++) shape[d] = call->arguments->shape[d];
    for (int r = 0, i = call->argument_count; r < call->result_count; r++, i++) {
        const Form *form = &p->site->forms[i];
        p->bytes[i] = call->results[r].element_bytes;
        for (int d = 0; d < form->rank; d++) {
            const int name = form->extents[d];
            p->bytes[i] *= shape[batch_rank + d] = name == ANY ? most(call->results[r].shape[batch_rank + d], 0) : p->size[name];
        }
        if (!call->allocate(call, r, shape)) return 0;
    }
    return 1;
}
