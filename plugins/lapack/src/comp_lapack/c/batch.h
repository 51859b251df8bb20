/* The custom call: runs a routine on each item of a batch, with the layouts, workspace and threads that it needs. */
#pragma once
#include "precisions.h"
#include "routines.h"

enum {
    NOT_FINITE = -4,       /* as `info`, which JAX turns into NaN results */
    MOVED_PER_TASK = 64,   /* columns of a transposition */
    SHARED_FROM = 1 << 18, /* bytes of a copy */
    FEW_ITEMS = 8,
};
static const double BIG_FROM = 1 << 25; /* m * n * k, from which one matrix can keep LAPACK's threads, or the pool, busy */

typedef struct {
    const Precision *precision;
    void *target;
    const void *source;
    int64_t rows, columns;
} Move;

TASKS(transpose_columns) {
    const Move *move = args;
    move->precision->transpose(move->target, move->source, move->rows, move->columns, begin * MOVED_PER_TASK,
                               least(end * MOVED_PER_TASK, move->columns));
    return COMP_DONE;
}

TASKS(copy_rows) {
    const Move *move = args;
    memcpy((char *)move->target + begin * move->columns, (char *)move->source + begin * move->columns, (end - begin) * move->columns);
    return COMP_DONE;
}

/* Between the row-major item of tensor `i` and its column-major copy. */
static inline void transpose(const Problem *p, int i, void *target, const void *source, int is_loading) {
    const CompTensor *tensor = tensor_at(p->call, i);
    const int64_t *shape = tensor->shape + tensor->rank - 2;
    const Move move = {PRECISIONS[tensor->type - COMP_F32], target, source, shape[!is_loading], shape[is_loading]};
    if (p->bytes[i] < SHARED_FROM) move.precision->transpose(target, source, move.rows, move.columns, 0, move.columns);
    else share(p, transpose_columns, &move, parts_of(move.columns, MOVED_PER_TASK), move.rows * MOVED_PER_TASK);
}

static inline void copy(const Problem *p, int i, void *target, const void *source) {
    if (p->bytes[i] < SHARED_FROM) return (void)memcpy(target, source, p->bytes[i]);
    const CompTensor *tensor = tensor_at(p->call, i);
    const int64_t rows = tensor->shape[tensor->rank - p->site->forms[i].rank], row_bytes = p->bytes[i] / rows;
    share(p, copy_rows, &(Move){NULL, target, source, rows, row_bytes}, rows, row_bytes / 16.f);
}

static inline char *item_of(const Problem *p, int i, int64_t item) {
    return (char *)tensor_at(p->call, i)->data + (p->site->forms[i].is_batched ? item * p->bytes[i] : 0);
}

static void solve_item(const Problem *p, int64_t item, char *scratch) {
    const Site *site = p->site;
    const int arguments = p->call->argument_count, count = arguments + p->call->result_count;
    const int is_refused = site->routine->traits & ITERATES &&
                           !site->precision->is_finite(item_of(p, 0, item), p->bytes[0] / site->precision->bytes);
    const int is_solved = p->m && p->n && !is_refused;
    Item x;
    x.wanted = NULL, x.lwork = p->lwork, x.lrwork = p->lrwork, x.liwork = p->liwork;
    x.work = scratch + p->work, x.reals = scratch + p->reals, x.integers = (int *)(scratch + p->integers);
    for (int i = 0; i < count; i++) {
        char *place = item_of(p, i, item);
        const Form *form = &site->forms[i];
        x.at[i] = p->staged[i] && is_solved ? scratch + p->staged[i] : place;
        if (x.at[i] != place) {
            if (i < arguments) transpose(p, i, x.at[i], place, 1);
        } else if (form->source >= 0) {
            copy(p, i, place, item_of(p, form->source, item));
        } else if (i >= arguments && (!is_solved || (form->rank && form->extents[0] == ANY))) {
            memset(place, 0, p->bytes[i]);
        }
    }
    if (is_refused) *(int *)x.at[count - 1] = NOT_FINITE;
    if (!is_solved) return;
    site->routine->solve(&x, p, site->options, x.at, site->function);
    for (int i = arguments; i < count; i++)
        if (p->staged[i]) transpose(p, i, item_of(p, i, item), x.at[i], 0);
}

TASKS(solve_items) {
    for (; begin < end && !*cancel; begin++) solve_item(args, begin, scratch);
    return COMP_DONE;
}

static inline int64_t reserve(Problem *p, int64_t bytes) {
    const int64_t start = p->scratch_bytes;
    p->scratch_bytes += parts_of(bytes, 64) * 64;
    return start;
}

/* LAPACK may write to a matrix that it says it only reads, so it gets a copy of each. */
static inline void plan_copies(Problem *p, int is_row_major) {
    for (int i = 0; i < p->call->argument_count + p->call->result_count; i++) {
        const Form *form = &p->site->forms[i];
        if (is_row_major || form->rank < 2 || form->extents[0] == ANY) p->staged[i] = 0;
        else p->staged[i] = form->source >= 0 ? p->staged[form->source] : reserve(p, p->bytes[i]);
    }
}

/* Returns whether LAPACK's ints can count it. */
static int plan_workspace(Problem *p) {
    const Precision *precision = p->site->precision;
    double answer[2] = {0}, unused[MOST_TENSORS + 2][2];
    Workspace wanted = {1, 7. * p->n + 7, 8. * p->n + 8};
    Item query = {{NULL}, answer, unused[MOST_TENSORS], (int *)unused[MOST_TENSORS + 1], -1, -1, -1, &wanted};
    for (int i = 0; i < MOST_TENSORS; i++) query.at[i] = unused[i];
    p->site->routine->solve(&query, p, p->site->options, query.at, p->site->function);
    const double work = fmax(wanted.work, precision->real_part(answer) * (1 + FLT_EPSILON)); /* a float may round it down */
    if (fmax(work, fmax(wanted.reals, wanted.integers)) >= INT_MAX) return 0;
    p->lwork = work, p->lrwork = wanted.reals, p->liwork = wanted.integers;
    p->work = reserve(p, (int64_t)p->lwork * precision->bytes);
    p->reals = reserve(p, (int64_t)p->lrwork * precision->bytes >> precision->is_complex);
    p->integers = reserve(p, p->liwork * sizeof(int));
    return 1;
}

static int32_t run_lapack(const CompCustomCall *call) {
    Site *site = call->state;
    const Routine *routine = site->routine;
    Problem p;
    p.call = call, p.site = site, p.scratch_bytes = COMP_CLEARED_BYTES;
    p.work = p.reals = p.integers = p.lwork = p.lrwork = p.liwork = 0;
    const char *objection = read_sizes(&p);
    if (objection || (routine->objection && (objection = routine->objection(&p)))) return comp_fail(call, objection);
    if (!shape_results(&p)) return COMP_FAILED;
    if (!p.items) return COMP_DONE;
    const int is_small = routine->is_small && routine->is_small(&p), has_threads = !is_small && !(routine->traits & SINGLE_LOOP);
    plan_copies(&p, is_small || routine->traits & ROW_MAJOR);
    if (routine->traits & HAS_WORK && p.m && p.n && !plan_workspace(&p))
        return comp_fail(call, "LAPACK cannot count the workspace that it would need");

    /* Which threads LAPACK uses follows from the sizes alone, since it changes the bits. */
    const int is_big = (double)p.m * p.n * p.size[K] >= BIG_FROM;
    const int uses_own_threads = has_threads && is_big && !(routine->traits & TILED) && p.items < FEW_ITEMS;
    const int threads = p.items > 1 ? least(call->threads->count(), MOST_CALLERS) : 1;
    const int parts = uses_own_threads || (is_big && routine->traits & TILED && p.items < threads) ? 1 : least(threads, p.items);
    char *scratch = NULL;
    if ((p.scratch_bytes > COMP_CLEARED_BYTES || parts > 1) && !(scratch = call->scratch(call, p.scratch_bytes * parts)))
        return COMP_FAILED;

    if (uses_own_threads) call->threads->rest();
    else if (has_threads) hold_library_threads();
    const CompWork work = {solve_items, &p, p.items, &call->call->cancel, scratch, p.scratch_bytes, parts};
    if (parts > 1) call->threads->run(&work, &site->item_nanoseconds);
    else solve_items(&p, 0, p.items, scratch, work.cancel);
    if (has_threads && !uses_own_threads) free_library_threads();
    return COMP_DONE;
}
