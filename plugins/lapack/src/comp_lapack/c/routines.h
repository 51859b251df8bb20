/* Each routine on one item of a batch. `signatures.py` says what `at` and the options hold. */
#pragma once
#include "tiles.h"

/* An option of `o` is an int, whose first byte on a little-endian machine is the letter that LAPACK wants. */
#define ROUTINE(name) static void name(const Item *x, const Problem *p, const int *o, void *const *at, Fortran f)

enum { SMALL_ORDER = 12, SMALL_MULTIPLIES = 512 };

static inline int is_complex(const Problem *p) { return p->site->precision->is_complex; }
static int has_small_matrix(const Problem *p) { return p->m <= SMALL_ORDER && p->n <= SMALL_ORDER; }

static int has_small_solve(const Problem *p) {
    return (double)p->m * p->n * (p->site->options[0] == 'L' ? p->m : p->n) <= 2 * SMALL_MULTIPLIES;
}

ROUTINE(getrf) {
    if (has_small_matrix(p)) *(int *)at[3] = p->site->precision->small_getrf(at[1], at[2], p->m, p->n);
    else if (p->size[K] >= TILED_FROM) tiled_getrf(p, at[1], at[2], at[3]);
    else CALL(f, &p->m, &p->n, at[1], &p->m, at[2], at[3]);
}

/* LAPACK sees the transpose, which is the conjugate, and the other triangle of its factor is the one that we want. */
ROUTINE(potrf) {
    if (has_small_matrix(p)) *(int *)at[2] = p->site->precision->small_potrf(at[1], p->n, o[0] == 'L');
    else if (p->n >= TILED_FROM) tiled_potrf(p, at[1], o[0] == 'U', at[2]);
    else CALL(f, o[0] == 'L' ? "U" : "L", &p->n, at[1], &p->n, at[2]);
}

/* BLAS sees transposes, and so solves from the other side with the other triangle. */
ROUTINE(trsm) {
    const int is_left = o[0] == 'L', has_alpha = p->call->argument_count == 3;
    void *b = at[2 + has_alpha];
    Solve s = {p->site, at[0], has_alpha ? at[2] : p->site->precision->one, b, is_left ? 'R' : 'L', o[1] == 'L' ? 'U' : 'L',
               o[2], o[3], is_left ? p->m : p->n, is_left ? p->n : p->m, p->n};
    if (has_small_solve(p))
        p->site->precision->small_trsm(at[0], b, p->m, p->n, has_alpha ? at[2] : NULL, o);
    else if (s.count == 1 && !has_alpha && !(is_left && o[2] == 'C')) /* this reads the triangle once, and packs nothing */
        CALL(p->site->trsv, &s.uplo, !is_left ? &s.trans : o[2] == 'N' ? "T" : "N", &s.diag, &s.order, s.a, &s.order, b, &(int){1});
    else
        tiled_trsm(p, &s);
}

ROUTINE(gtsv) {
    CALL(f, &p->m, &p->n, (char *)at[4] + p->site->precision->bytes, at[5], at[6], at[7], &p->m, at[8]);
}

ROUTINE(perturbed_gtsv) {
    if (x->wanted) x->wanted->work = 3. * p->m;
    else p->site->precision->perturbed_gtsv(at, at[4], p->m, p->n, x->work);
}

ROUTINE(geqrf) { CALL(f, &p->m, &p->n, at[1], &p->m, at[2], x->work, &x->lwork, &(int){0}); }

ROUTINE(geqp3) {
    if (is_complex(p)) CALL(f, &p->m, &p->n, at[2], &p->m, at[3], at[4], x->work, &x->lwork, x->reals, &(int){0});
    else CALL(f, &p->m, &p->n, at[2], &p->m, at[3], at[4], x->work, &x->lwork, &(int){0});
}

static const char *orgqr_objection(const Problem *p) {
    return p->m >= p->n && p->n >= p->size[T] ? NULL : "it needs no more reflectors than columns, and no more of those than rows";
}

ROUTINE(orgqr) { CALL(f, &p->m, &p->n, &p->size[T], at[2], &p->m, at[1], x->work, &x->lwork, &(int){0}); }

static const char *ormqr_objection(const Problem *p) {
    return p->size[T] <= least(p->size[R], p->site->options[0] ? p->m : p->n) ? NULL : "there are more scales than reflectors";
}

ROUTINE(ormqr) {
    CALL(f, o[0] ? "L" : "R", !o[1] ? "N" : is_complex(p) ? "C" : "T", &p->m, &p->n, &p->size[T], at[0], o[0] ? &p->m : &p->n,
         at[1], at[3], &p->m, x->work, &x->lwork, &(int){0});
}

ROUTINE(syevd) {
    if (is_complex(p))
        CALL(f, o, o + 1, &p->n, at[1], &p->n, at[2], x->work, &x->lwork, x->reals, &x->lrwork, x->integers, &x->liwork, at[3]);
    else
        CALL(f, o, o + 1, &p->n, at[1], &p->n, at[2], x->work, &x->lwork, x->integers, &x->liwork, at[3]);
    if (x->wanted && o[0] == 'V') *(is_complex(p) ? &x->wanted->reals : &x->wanted->work) = (2. * p->n + 6) * p->n + 1;
}

ROUTINE(sytrd) { CALL(f, o, &p->n, at[1], &p->n, at[2], at[3], at[4], x->work, &x->lwork, at[5]); }

ROUTINE(gesdd) {
    const int *m = &p->m, *ldvt = o[0] == 'A' ? &p->n : &p->size[K];
    const double k = p->size[K];
    if (is_complex(p)) CALL(f, o, m, &p->n, at[1], m, at[2], at[3], m, at[4], ldvt, x->work, &x->lwork, x->reals, x->integers, at[5]);
    else CALL(f, o, m, &p->n, at[1], m, at[2], at[3], m, at[4], ldvt, x->work, &x->lwork, x->integers, at[5]);
    if (!x->wanted || o[0] == 'N') return;
    if (is_complex(p)) x->wanted->reals = k * fmax(5 * k + 7, 2. * most(p->m, p->n) + 2 * k + 1);
    else x->wanted->work = k * (4 * k + 7);
}

ROUTINE(gesvd) {
    const int *m = &p->m, *ldvt = o[0] == 'A' ? &p->n : &p->size[K];
    if (is_complex(p)) CALL(f, o, o, m, &p->n, at[1], m, at[2], at[3], m, at[4], ldvt, x->work, &x->lwork, x->reals, at[5]);
    else CALL(f, o, o, m, &p->n, at[1], m, at[2], at[3], m, at[4], ldvt, x->work, &x->lwork, at[5]);
}

ROUTINE(geev) {
    const int *n = &p->n;
    if (is_complex(p)) return CALL(f, o, o + 1, n, at[0], n, at[1], at[2], n, at[3], n, x->work, &x->lwork, x->reals, at[4]);
    char *packed[2] = {x->reals, (char *)x->reals + (x->wanted ? 0 : p->bytes[0])};
    CALL(f, o, o + 1, n, at[0], n, at[1], at[2], packed[0], n, packed[1], n, x->work, &x->lwork, at[5]);
    for (int side = 0; side < 2; side++) {
        if (o[side] != 'V') continue;
        if (x->wanted) x->wanted->reals = 2. * p->n * p->n;
        else p->site->precision->join_conjugates(at[3 + side], packed[side], at[2], p->n);
    }
}

ROUTINE(gees) {
    const int *n = &p->n;
    if (is_complex(p)) CALL(f, o, o + 1, NULL, n, at[1], n, at[4], at[3], at[2], n, x->work, &x->lwork, x->reals, x->integers, at[5]);
    else CALL(f, o, o + 1, NULL, n, at[1], n, at[5], at[3], at[4], at[2], n, x->work, &x->lwork, x->integers, at[6]);
}

static const char *gehrd_objection(const Problem *p) {
    const int low = p->site->options[0], high = p->site->options[1];
    return !p->n || (1 <= low && low <= high && high <= p->n) ? NULL : "'low' and 'high' must be rows, in order and counted from 1";
}

ROUTINE(gehrd) { CALL(f, &p->n, o, o + 1, at[1], &p->n, at[2], x->work, &x->lwork, at[3]); }

static const Routine ROUTINES[] = {
    {"getrf", getrf, TILED, .is_small = has_small_matrix},
    {"potrf", potrf, TILED | ROW_MAJOR, .is_small = has_small_matrix},
    {"trsm", trsm, TILED | ROW_MAJOR, .is_small = has_small_solve},
    {"gtsv", gtsv, SINGLE_LOOP},
    {"perturbed_gtsv", perturbed_gtsv, SINGLE_LOOP | ROW_MAJOR | HAS_WORK},
    {"geqrf", geqrf, HAS_WORK},
    {"geqp3", geqp3, HAS_WORK},
    {"orgqr", orgqr, HAS_WORK, orgqr_objection},
    {"ormqr", ormqr, HAS_WORK, ormqr_objection},
    {"syevd", syevd, HAS_WORK},
    {"sytrd", sytrd, HAS_WORK},
    {"gesdd", gesdd, HAS_WORK | ITERATES},
    {"gesvd", gesvd, HAS_WORK | ITERATES},
    {"geev", geev, HAS_WORK | ITERATES},
    {"gees", gees, HAS_WORK | ITERATES},
    {"gehrd", gehrd, HAS_WORK, gehrd_objection},
    {NULL},
};
