/* The steps around a transform that is too long for a panel, or whose length has a large prime factor. */

/* As `untangle_panel`, for the pairs from k = `first` to before `last`, which share a coarse root. */
static void NAME(untangle_run)(const Untangling *job, int64_t row, int64_t first, int64_t last) {
    const int64_t length = job->length, from = row * (length + job->is_inverse), to = row * (length + !job->is_inverse);
    const REAL *re = (const REAL *)job->source[0] + from, *im = (const REAL *)job->source[1] + from;
    REAL *new_re = (REAL *)job->target[0] + to, *new_im = (REAL *)job->target[1] + to;
    const REAL *coarse = (const REAL *)job->coarse + 2 * (first / FINE_ROOTS);
    const REAL *fine = (const REAL *)job->fine - 2 * first, c = coarse[0], s = coarse[1];
    const REAL sign = job->is_inverse ? 1 : -1, scale = (job->is_inverse ? 1.0 : 0.5) / job->divisor;
    if (first == 0) {
        const REAL other = job->is_inverse ? re[length] : im[0], whole = 1.0 / job->divisor;
        new_re[0] = (re[0] + other) * whole;
        if (job->is_inverse) new_im[0] = (re[0] - other) * whole;
        else new_re[length] = (re[0] - other) * whole, new_im[0] = new_im[length] = 0;
    }
#pragma GCC ivdep
    for (int64_t k = first + !first; k < last; k++) {
        const REAL root_re = fine[2 * k] * c - fine[2 * k + 1] * s, root_im = fine[2 * k] * s + fine[2 * k + 1] * c;
        REAL a_re = re[k], a_im = im[k], b_re = re[length - k], b_im = im[length - k];
        UNTANGLE(REAL, a_re, a_im, b_re, b_im, root_im, sign * root_re);
        new_re[length - k] = b_re * scale, new_im[length - k] = b_im * scale;
        new_re[k] = a_re * scale, new_im[k] = a_im * scale;
    }
}

KERNEL(NAME(untangle)) {
    const Untangling *job = args;
    const int64_t pairs = job->length / 2 + 1, pieces = (pairs - 1) / job->piece + 1;
    for (int64_t task = begin; task < end; task++) {
        const int64_t start = task % pieces * job->piece, stop = smaller(start + job->piece, pairs);
        for (int64_t k = start; k < stop; k += FINE_ROOTS)
            NAME(untangle_run)(job, task / pieces, k, smaller(k + FINE_ROOTS, stop));
    }
    return 0;
}

/* The factors step along with the numbers, or stay. */
INLINE void NAME(weigh_run)(const Side *from, const Side *to, const REAL *cosines, const REAL *sines, const int step,
                            REAL scale, REAL sine_scale, const int64_t from_wide, const int64_t to_wide) {
    const REAL *re = from->re, *im = from->im;
    REAL *new_re = to->re, *new_im = to->im;
#pragma GCC ivdep
    for (int64_t i = 0; i < from->count; i++) {
        const REAL c = cosines[i * step] * scale, s = sines[i * step] * sine_scale;
        const REAL x = re[i * from_wide], y = im[i * from_wide];
        new_re[i * to_wide] = x * c - y * s, new_im[i * to_wide] = x * s + y * c;
    }
}

/* Columns are never interleaved. */
KERNEL(NAME(weigh)) {
    const Weighting *job = args;
    const int64_t lanes = job->lanes, pieces = (job->target_length - 1) / job->piece + 1;
    const int64_t from_wide = 1 + job->from.is_interleaved, to_wide = 1 + job->to.is_interleaved;
    const REAL scale = 1.0 / job->divisor, sine_scale = job->is_inverse ? -scale : scale;
    for (int64_t task = begin; task < end; task++) {
        const int64_t group = task / pieces, start = task % pieces * job->piece;
        const int64_t stop = smaller(start + job->piece, job->target_length), last = smaller(stop, job->length);
        for (int64_t j = start, run = lanes == 1 ? last - start : 1; j < last; j += run) {
            const Side from = NAME(side)(job->from, (void **)job->source, group, j * lanes, 0, run * lanes, 0, NULL);
            const Side to = NAME(side)(job->to, job->target, group, j * lanes, 0, 0, 0, NULL);
            const REAL *cosines = (const REAL *)job->factors[0] + j, *sines = (const REAL *)job->factors[1] + j;
            if (lanes > 1) NAME(weigh_run)(&from, &to, cosines, sines, 0, scale, sine_scale, 1, 1);
            else if (from_wide == to_wide) NAME(weigh_run)(&from, &to, cosines, sines, 1, scale, sine_scale, 1, 1);
            else NAME(weigh_run)(&from, &to, cosines, sines, 1, scale, sine_scale, from_wide, to_wide);
        }
        const int64_t zeros = start > last ? start : last;
        for (int part = 0; part < 2 && zeros < stop; part++)
            memset((REAL *)job->target[part] + group * job->to.group_step + zeros * lanes, 0,
                   (stop - zeros) * lanes * sizeof(REAL));
    }
    return 0;
}
