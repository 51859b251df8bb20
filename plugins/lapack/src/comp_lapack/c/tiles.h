/* Cholesky, LU and triangular solves of big column-major matrices, as steps whose tiles the pool shares.
   The tiles follow from the sizes alone, so the bits do not depend on the number of threads. */
#pragma once
#include <math.h>

#include "threads.h"

enum { TILED_FROM = 192, FLOPS_PER_NANOSECOND = 40 };

/* Wide enough for a product of tiles to hide its packing, and narrow enough that the serial part stays short. */
static inline int tile_for(int order) { return order < 1024 ? 96 : order < 4096 ? 192 : 288; }

static inline float product_nanoseconds(float m, float n, float k) { return 2 * m * n * k / FLOPS_PER_NANOSECOND; }

/* One step of a factorisation: the columns [first, first + width) are done, and the rest must learn of them. */
typedef struct {
    const Site *site;
    char *a;
    int m, n, tile, first, width;
    int is_lower, *pivots, *info;
} Step;

static inline char *element(const Step *s, int64_t row, int64_t column) {
    return s->a + (column * s->m + row) * s->site->precision->bytes;
}

/* Where the lower triangle's tile (i, j) is, whichever triangle is stored. */
static inline char *tile_at(const Step *s, int i, int j) { return s->is_lower ? element(s, i, j) : element(s, j, i); }

static void factor_diagonal(const Step *s, int first) {
    int width = least(s->tile, s->n - first), info = 0;
    CALL(s->site->function, s->is_lower ? "L" : "U", &width, element(s, first, first), &s->n, &info);
    if (info) *s->info = first + info;
}

TASKS(solve_panel) {
    const Step *s = args;
    const void *one = s->site->precision->one, *diagonal = element(s, s->first, s->first);
    for (int i = s->first + (begin + 1) * s->tile; begin < end; begin++, i += s->tile) {
        const int rows = least(s->tile, s->n - i);
        void *tile = tile_at(s, i, s->first);
        if (s->is_lower) CALL(s->site->trsm, "R", "L", "C", "N", &rows, &s->tile, one, diagonal, &s->n, tile, &s->n);
        else CALL(s->site->trsm, "L", "U", "C", "N", &s->tile, &rows, one, diagonal, &s->n, tile, &s->n);
    }
    return COMP_DONE;
}

/* Tasks go through the triangle row by row. The first also factors its tile, which the next step would wait for. */
TASKS(update_triangle) {
    const Step *s = args;
    const void *one = s->site->precision->one, *minus_one = s->site->precision->minus_one;
    for (int64_t task = begin; task < end && !*cancel; task++) {
        const int64_t row = (sqrt(8. * task + 1) - 1) / 2, column = task - row * (row + 1) / 2;
        const int i = s->first + (row + 1) * s->tile, j = s->first + (column + 1) * s->tile, rows = least(s->tile, s->n - i);
        const int *ld = &s->n, *full = &s->tile;
        const void *left = tile_at(s, i, s->first), *right = tile_at(s, j, s->first), *tile = tile_at(s, i, j);
        if (i == j)
            CALL(s->site->herk, s->is_lower ? "L" : "U", s->is_lower ? "N" : "C", &rows, full, minus_one, left, ld, one, tile, ld);
        else if (s->is_lower)
            CALL(s->site->gemm, "N", "C", &rows, full, full, minus_one, left, ld, right, ld, one, tile, ld);
        else
            CALL(s->site->gemm, "C", "N", full, &rows, full, minus_one, right, ld, left, ld, one, tile, ld);
        if (!task) factor_diagonal(s, i);
    }
    return COMP_DONE;
}

static void tiled_potrf(const Problem *p, void *a, int is_lower, int *info) {
    Step s = {p->site, a, p->n, p->n, tile_for(p->n), .is_lower = is_lower, .info = info};
    const float nanoseconds = product_nanoseconds(s.tile, s.tile, s.tile);
    *info = 0;
    factor_diagonal(&s, 0);
    for (; s.first + s.tile < s.n && !*info && !p->call->call->cancel; s.first += s.tile) {
        const int64_t tiles = parts_of(s.n - s.first - s.tile, s.tile);
        share(p, solve_panel, &s, tiles, nanoseconds);
        share(p, update_triangle, &s, tiles * (tiles + 1) / 2, nanoseconds);
    }
}

static void factor_panel(const Step *s, int first) {
    int rows = s->m - first, width = least(s->tile, least(s->m, s->n) - first), info = 0;
    CALL(s->site->function, &rows, &width, element(s, first, first), &s->m, s->pivots + first, &info);
    for (int i = first; i < first + width; i++) s->pivots[i] += first;
    if (info && !*s->info) *s->info = first + info;
}

static void swap_rows(const Step *s, int column, int columns, int first, int last) {
    CALL(s->site->laswp, &columns, element(s, 0, column), &s->m, &(int){first + 1}, &last, s->pivots, &(int){1});
}

/* The first task also factors the next panel. */
TASKS(update_columns) {
    const Step *s = args;
    const void *one = s->site->precision->one, *minus_one = s->site->precision->minus_one;
    const int next = s->first + s->width, below = s->m - next, *ld = &s->m;
    for (int j = next + begin * s->tile; begin < end && !*cancel; begin++, j += s->tile) {
        const int columns = least(s->tile, s->n - j);
        void *top = element(s, s->first, j);
        swap_rows(s, j, columns, s->first, next);
        CALL(s->site->trsm, "L", "L", "N", "U", &s->width, &columns, one, element(s, s->first, s->first), ld, top, ld);
        if (!below) continue;
        CALL(s->site->gemm, "N", "N", &below, &columns, &s->width, minus_one, element(s, next, s->first), ld, top, ld, one,
             element(s, next, j), ld);
        if (!begin) factor_panel(s, next);
    }
    return COMP_DONE;
}

/* Each panel gets the swaps that were chosen after it. */
TASKS(swap_in_panels) {
    const Step *s = args;
    for (; begin < end; begin++) swap_rows(s, begin * s->tile, s->tile, (begin + 1) * s->tile, least(s->m, s->n));
    return COMP_DONE;
}

static void tiled_getrf(const Problem *p, void *a, int *pivots, int *info) {
    const int k = p->size[K];
    Step s = {p->site, a, p->m, p->n, tile_for(k) * 2 / 3, .pivots = pivots, .info = info};
    *info = 0;
    factor_panel(&s, 0);
    for (; s.first < k; s.first += s.tile) {
        s.width = least(s.tile, k - s.first);
        share(p, update_columns, &s, parts_of(s.n - s.first - s.width, s.tile), product_nanoseconds(s.m - s.first, s.tile, s.tile));
        if (p->call->call->cancel) return;
    }
    share(p, swap_in_panels, &s, (k - 1) / s.tile, k * s.tile / 2);
}

/* op(A) X = alpha B, or X op(A) = alpha B, for `count` right-hand sides that lie in columns, or in rows. */
typedef struct {
    const Site *site;
    const char *a;
    const void *alpha;
    char *b;
    char side, uplo, trans, diag;
    int order, count, ldb, width;
} Solve;

enum { SOLVED_WHOLE = 48, LEAST_SIDES = 64, MOST_SIDES = 256 };

/* Solves for the unknowns [first, first + order) by halves, so that most of the work is products, which are faster. */
static void solve_by_halves(const Solve *s, char *b, int count, int first, int order, const void *alpha) {
    const Precision *precision = s->site->precision;
    const int is_left = s->side == 'L';
    const int64_t across = (int64_t)s->order * precision->bytes, next = (is_left ? 1 : (int64_t)s->ldb) * precision->bytes;
    if (order <= SOLVED_WHOLE) {
        CALL(s->site->trsm, &s->side, &s->uplo, &s->trans, &s->diag, is_left ? &order : &count, is_left ? &count : &order, alpha,
             s->a + first * (across + precision->bytes), &s->order, b + first * next, &s->ldb);
        return;
    }
    const int half = parts_of(order / 2, 16) * 16, middle = first + half;
    const int is_forward = ((s->uplo == 'L') == (s->trans == 'N')) == is_left;
    const int early = is_forward ? first : middle, known = is_forward ? half : order - half;
    const int late = is_forward ? middle : first, unknown = order - known;
    const char *corner = s->a + (s->uplo == 'L' ? first * across + (int64_t)middle * precision->bytes
                                                : middle * across + (int64_t)first * precision->bytes);
    solve_by_halves(s, b, count, early, known, alpha);
    if (is_left)
        CALL(s->site->gemm, &s->trans, "N", &unknown, &count, &known, precision->minus_one, corner, &s->order, b + early * next,
             &s->ldb, alpha, b + late * next, &s->ldb);
    else
        CALL(s->site->gemm, "N", &s->trans, &count, &unknown, &known, precision->minus_one, b + early * next, &s->ldb, corner,
             &s->order, alpha, b + late * next, &s->ldb);
    solve_by_halves(s, b, count, late, unknown, precision->one);
}

TASKS(solve_sides) {
    const Solve *s = args;
    const int64_t next = (s->side == 'L' ? (int64_t)s->ldb : 1) * s->site->precision->bytes;
    for (int64_t first = begin * s->width; begin < end && !*cancel; begin++, first += s->width)
        solve_by_halves(s, s->b + first * next, least(s->width, s->count - first), 0, s->order, s->alpha);
    return COMP_DONE;
}

/* A power of two of tasks, which threads share evenly. Each packs the triangle anew, so they are few unless wide. */
static void tiled_trsm(const Problem *p, Solve *s) {
    int64_t tasks = 1;
    while (s->count / tasks > (tasks < 4 ? 2 * LEAST_SIDES : MOST_SIDES)) tasks *= 2;
    s->width = parts_of(parts_of(s->count, tasks), 8) * 8;
    share(p, solve_sides, s, parts_of(s->count, s->width), product_nanoseconds(s->order, s->order / 2, s->width));
}
