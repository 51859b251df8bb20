/* What the FFT's kernels are given. A table is complex numbers, each its real part and then its imaginary part. */
#pragma once
#include <math.h>

#include "../kernel.h"

enum { LARGEST_RADIX = 97, TURN_LANES = 16, FINE_ROOTS = 256 };

/* Number j of lane l of group g lies at g * group_step + l * lane_step + j * step, in numbers, and one of the last two
 * steps is 1. Parts are two tensors, or alternate in one. */
typedef struct {
    int64_t step, lane_step, group_step, is_interleaved;
} Layout;

/* Transforms `groups` times `lanes` sequences of `length` complex numbers. A task has `task_lanes` of one group.
 * Scratch: 2 (length + 1) numbers for each lane of a task, and as many for 64 bytes of lanes more. */
typedef struct {
    int64_t groups, lanes, task_lanes, length;
    int64_t is_inverse, divisor;
    int64_t is_real; /* The signal has twice the length, as interleaved parts, and its spectrum one number more. */
    Layout from, to;
    const void *roots; /* e^(-2 pi i j / n) for each j below the signal's length n */
    /* Unless these are null, result k of lane l is multiplied by coarse[l / TURN_LANES][k] fine[k][l % TURN_LANES]. */
    const void *coarse, *fine;
    const void *source[2];
    void *target[2];
} Panels;

/* Kernels that go along rows give each task up to `piece` numbers of one row. */
typedef struct {
    int64_t piece, length; /* of the transform in complex numbers */
    int64_t is_inverse, divisor;
    const void *coarse, *fine; /* roots of twice the length: every FINE_ROOTS-th, and the first FINE_ROOTS */
    const void *source[2];
    void *target[2];
} Untangling;

/* target[g, j, l] = source[g, j, l] factors[j] / divisor for j below `length`, and zero beyond. */
typedef struct {
    int64_t piece, lanes, length, target_length;
    int64_t is_inverse, divisor; /* An inverse takes the factors' conjugates. */
    Layout from, to;
    const void *factors[2], *source[2];
    void *target[2];
} Weighting;

/* Powers of two come last, so that the butterflies without twiddles are the largest. */
static int radix_of(int64_t length) {
    const int twos = __builtin_ctzll(length);
    if (length >> twos == 1) return twos <= 4 ? length : twos == 5 ? 4 : 8;
    int radix = 3;
    while (length % radix) radix += 2;
    return radix;
}

/* e^(-2 pi i numerator / denominator), from an angle of at most an eighth of a turn, whose rounding matters least. */
static void root_of_unity(int64_t numerator, int64_t denominator, double *re, double *im) {
    const int64_t fourfold = 4 * (numerator % denominator), quarters = (fourfold + denominator / 2) / denominator;
    const double angle = M_PI / 2 * ((double)(fourfold - quarters * denominator) / denominator);
    const double cosine = cos(angle), sine = sin(angle), turned[] = {cosine, 0 - sine, -cosine, sine};
    *re = turned[quarters % 4], *im = turned[(quarters + 1) % 4];
}
