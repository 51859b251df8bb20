/* The FFT that programs saved by earlier releases call; no compile does. It takes rows of split complex numbers of the
 * type REAL, and NAME(x) gives each function a name of its own.
 *
 * It is Stockham's algorithm, whose passes alternate between two buffers and need no reordering. A pass's inner
 * loop runs along memory. Several rows are interleaved, so that this loop is long from the first pass on.
 * A length with a prime factor above 13 becomes a convolution of the length `padded`, after Bluestein.
 */
#include <math.h>

#include "../kernel.h"

#ifndef FFT_SHARED
#define FFT_SHARED
enum { MOST_POINTS = 13 };

static int radix_for(int64_t length) {
    if (length % 4 == 0) return 4;
    int radix = 2;
    while (length % radix) radix++;
    return radix;
}
#endif

#define Split NAME(Split)
typedef struct {
    REAL *re, *im;
} Split;

INLINE Split NAME(split)(REAL *memory, int64_t count) { return (Split){memory, memory + count}; }

/* The transform of `radix` numbers, in place. Odd radices pair j with radix - j, whose roots are conjugate. */
INLINE void NAME(butterfly)(REAL *re, REAL *im, const REAL *cosines, const REAL *sines, const int radix) {
    REAL sum_re[MOST_POINTS], sum_im[MOST_POINTS], less_re[MOST_POINTS], less_im[MOST_POINTS];
    const int pairs = radix / 2, is_odd = radix % 2;
    UNROLLED for (int i = 0; i < pairs; i++) {
        const int j = i + is_odd, partner = is_odd ? radix - j : j + pairs;
        sum_re[i] = re[j] + re[partner], less_re[i] = re[j] - re[partner];
        sum_im[i] = im[j] + im[partner], less_im[i] = im[j] - im[partner];
    }
    if (radix == 2) {
        re[0] = sum_re[0], im[0] = sum_im[0], re[1] = less_re[0], im[1] = less_im[0];
    } else if (radix == 4) {
        re[0] = sum_re[0] + sum_re[1], im[0] = sum_im[0] + sum_im[1];
        re[1] = less_re[0] + less_im[1], im[1] = less_im[0] - less_re[1];
        re[2] = sum_re[0] - sum_re[1], im[2] = sum_im[0] - sum_im[1];
        re[3] = less_re[0] - less_im[1], im[3] = less_im[0] + less_re[1];
    } else {
        UNROLLED for (int k = 1; k <= pairs; k++) {
            REAL even_re = re[0], even_im = im[0], odd_re = 0, odd_im = 0;
            UNROLLED for (int i = 0; i < pairs; i++) {
                const int root = (i + 1) * k % radix;
                even_re += sum_re[i] * cosines[root], odd_re += less_im[i] * sines[root];
                even_im += sum_im[i] * cosines[root], odd_im -= less_re[i] * sines[root];
            }
            re[k] = even_re + odd_re, re[radix - k] = even_re - odd_re;
            im[k] = even_im + odd_im, im[radix - k] = even_im - odd_im;
        }
        UNROLLED for (int i = 0; i < pairs; i++) re[0] += sum_re[i], im[0] += sum_im[i];
    }
}

/* Splits `stride` interleaved transforms of the length radix * part into radix * stride of the length `part`. */
INLINE void NAME(pass)(Split x, Split y, Split twiddles, int64_t part, const int64_t stride, const int radix) {
    REAL cosines[MOST_POINTS], sines[MOST_POINTS];
    UNROLLED for (int j = 0; j < radix; j++)
        cosines[j] = cos(2 * M_PI * j / radix), sines[j] = sin(2 * M_PI * j / radix);
#pragma GCC ivdep
    for (int64_t p = 0; p < part; p++) {
        REAL turn_re[MOST_POINTS], turn_im[MOST_POINTS];
        UNROLLED for (int k = 1; k < radix; k++)
            turn_re[k] = twiddles.re[(k - 1) * part + p], turn_im[k] = twiddles.im[(k - 1) * part + p];
#pragma GCC ivdep
        for (int64_t q = 0; q < stride; q++) {
            REAL re[MOST_POINTS], im[MOST_POINTS];
            UNROLLED for (int j = 0; j < radix; j++)
                re[j] = x.re[q + stride * (p + j * part)], im[j] = x.im[q + stride * (p + j * part)];
            NAME(butterfly)(re, im, cosines, sines, radix);
            y.re[q + stride * radix * p] = re[0], y.im[q + stride * radix * p] = im[0];
            UNROLLED for (int k = 1; k < radix; k++) {
                y.re[q + stride * (radix * p + k)] = re[k] * turn_re[k] - im[k] * turn_im[k];
                y.im[q + stride * (radix * p + k)] = re[k] * turn_im[k] + im[k] * turn_re[k];
            }
        }
    }
}

/* Transforms `lanes` interleaved rows from `x`. Passes write to `y` and `z` in turn, but the last to `result` if that
 * is given. Returns where the result lies. */
VECTORISED Split NAME(transform)(Split x, Split y, Split z, const Split *result, Split twiddles, int64_t length,
                                 int64_t lanes) {
    for (int64_t stride = lanes; length > 1;) {
        const int radix = radix_for(length);
        const int64_t part = length / radix;
        if (part == 1 && result) y = *result;
        switch (radix) {
        case 2: NAME(pass)(x, y, twiddles, part, stride, 2); break;
        case 3: NAME(pass)(x, y, twiddles, part, stride, 3); break;
        case 4: /* With a lone row's first strides spelt out, the C compiler can vectorise around them. */
            if (stride == 1) NAME(pass)(x, y, twiddles, part, 1, 4);
            else if (stride == 4) NAME(pass)(x, y, twiddles, part, 4, 4);
            else NAME(pass)(x, y, twiddles, part, stride, 4);
            break;
        case 5: NAME(pass)(x, y, twiddles, part, stride, 5); break;
        case 7: NAME(pass)(x, y, twiddles, part, stride, 7); break;
        case 11: NAME(pass)(x, y, twiddles, part, stride, 11); break;
        default: NAME(pass)(x, y, twiddles, part, stride, 13);
        }
        twiddles.re += length - part, twiddles.im += length - part;
        length = part, stride *= radix;
        x = y, y = z, z = x;
    }
    return x;
}

VECTORISED void NAME(multiply)(Split x, Split factors, int64_t length, int64_t lanes) {
    for (int64_t i = 0; i < length; i++) {
        const REAL c = factors.re[i], s = factors.im[i];
#pragma GCC ivdep
        for (int64_t at = i * lanes; at < (i + 1) * lanes; at++) {
            const REAL re = x.re[at], im = x.im[at];
            x.re[at] = re * c - im * s, x.im[at] = re * s + im * c;
        }
    }
}

/* A plan is the twiddles of the padded length; for Bluestein's method, then the filter's spectrum and the chirp. */
INLINE Split NAME(filter)(REAL *plan, int64_t padded) { return NAME(split)(plan + 2 * padded, padded); }
INLINE Split NAME(chirp)(REAL *plan, int64_t padded, int64_t length) { return NAME(split)(plan + 4 * padded, length); }

static void NAME(set_root)(Split roots, int64_t at, int64_t numerator, int64_t denominator) {
    const double angle = -2 * M_PI * (2 * numerator > denominator ? numerator - denominator : numerator) / denominator;
    const int is_on_axis = 4 * numerator % denominator == 0; /* where rounding the angle would miss the zero */
    roots.re[at] = is_on_axis ? round(cos(angle)) : cos(angle);
    roots.im[at] = is_on_axis ? round(sin(angle)) : sin(angle);
}

/* Scratch: 4 * padded numbers. */
KERNEL(NAME(comp_fft_plan)) {
    const struct { int64_t length, padded; REAL *plan; } *job = args;
    const int64_t length = job->length, padded = job->padded;
    const Split twiddles = NAME(split)(job->plan, padded);
    for (int64_t n = padded, at = 0, radix; n > 1; n /= radix) {
        radix = radix_for(n);
        for (int k = 1; k < radix; k++)
            for (int64_t p = 0; p < n / radix; p++) NAME(set_root)(twiddles, at++, k * p, n);
    }
    if (padded == length) return 0;
    const Split filter = NAME(filter)(job->plan, padded), chirp = NAME(chirp)(job->plan, padded, length);
    const Split x = NAME(split)(scratch, padded), y = NAME(split)(x.im + padded, padded);
    memset(x.re, 0, 2 * padded * sizeof(REAL));
    for (int64_t i = 0, square = 0; i < length; square = (square + 2 * i++ + 1) % (2 * length)) {
        NAME(set_root)(chirp, i, square, 2 * length);
        x.re[i] = x.re[(padded - i) % padded] = chirp.re[i] / padded;
        x.im[i] = x.im[(padded - i) % padded] = -chirp.im[i] / padded;
    }
    memcpy(filter.re, NAME(transform)(x, y, x, NULL, twiddles, padded, 1).re, 2 * padded * sizeof(REAL));
    return 0;
}

INLINE Split NAME(swapped)(Split x) { return (Split){x.im, x.re}; }

static Split NAME(convolve)(Split x, Split y, REAL *plan, int64_t length, int64_t padded, int64_t lanes) {
    const Split twiddles = NAME(split)(plan, padded), chirp = NAME(chirp)(plan, padded, length);
    NAME(multiply)(x, chirp, length, lanes);
    memset(x.re + length * lanes, 0, (padded - length) * lanes * sizeof(REAL));
    memset(x.im + length * lanes, 0, (padded - length) * lanes * sizeof(REAL));
    Split spectrum = NAME(transform)(x, y, x, NULL, twiddles, padded, lanes), spare = spectrum.re == x.re ? y : x;
    NAME(multiply)(spectrum, NAME(filter)(plan, padded), padded, lanes);
    spectrum = NAME(swapped)(spectrum); /* The inverse is the transform with its parts swapped. */
    x = NAME(swapped)(NAME(transform)(spectrum, spare, spectrum, NULL, twiddles, padded, lanes));
    NAME(multiply)(x, chirp, length, lanes);
    return x;
}

/* target[i * columns + j] = source[j * rows + i], four by four. */
VECTORISED void NAME(transpose)(REAL *restrict target, const REAL *restrict source, int64_t rows, int64_t columns) {
    if (rows == 1 || columns == 1) {
        memcpy(target, source, rows * columns * sizeof(REAL));
        return;
    }
    typedef REAL Four __attribute__((vector_size(4 * sizeof(REAL)), aligned(sizeof(REAL))));
    const int64_t whole_rows = rows & -4, whole_columns = columns & -4;
    for (int64_t i = 0; i < whole_rows; i += 4)
        for (int64_t j = 0; j < whole_columns; j += 4) {
            const REAL *from = source + j * rows + i;
            const Four a = *(Four *)from, b = *(Four *)(from + rows);
            const Four c = *(Four *)(from + 2 * rows), d = *(Four *)(from + 3 * rows);
            typedef __typeof__((a < b)[0]) Picks __attribute__((vector_size(sizeof a)));
            const Picks low = {0, 4, 1, 5}, high = low + 2, front = {0, 1, 4, 5}, back = front + 2;
            const Four ab[] = {__builtin_shuffle(a, b, low), __builtin_shuffle(a, b, high)};
            const Four cd[] = {__builtin_shuffle(c, d, low), __builtin_shuffle(c, d, high)};
            UNROLLED for (int k = 0; k < 4; k++)
                *(Four *)(target + (i + k) * columns + j) =
                    __builtin_shuffle(ab[k / 2], cd[k / 2], k % 2 ? back : front);
        }
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = i < whole_rows ? whole_columns : 0; j < columns; j++)
            target[i * columns + j] = source[j * rows + i];
}

/* A task is `lanes` rows. Scratch: 4 * (padded * lanes + STAGGER) numbers. */
KERNEL(NAME(comp_fft)) {
    enum { STAGGER = 48 }; /* keeps buffers of a power-of-two size out of each other's cache sets */
    const struct { int64_t rows, lanes, length, padded; REAL *plan; Split input, output; } *job = args;
    const int64_t length = job->length, size = job->padded * job->lanes + STAGGER;
    const Split x = NAME(split)(scratch, size), y = NAME(split)(x.im + size, size);
    for (int64_t row = begin * job->lanes; row < smaller(end * job->lanes, job->rows); row += job->lanes) {
        const int64_t lanes = smaller(job->lanes, job->rows - row), start = row * length;
        if (*cancel) return 1;
        if (lanes == 1 && job->padded == length) {
            const Split input = {job->input.re + start, job->input.im + start};
            const Split output = {job->output.re + start, job->output.im + start};
            NAME(transform)(input, x, y, &output, NAME(split)(job->plan, length), length, 1);
            continue;
        }
        NAME(transpose)(x.re, job->input.re + start, length, lanes);
        NAME(transpose)(x.im, job->input.im + start, length, lanes);
        const Split result = job->padded == length
                                 ? NAME(transform)(x, y, x, NULL, NAME(split)(job->plan, length), length, lanes)
                                 : NAME(convolve)(x, y, job->plan, length, job->padded, lanes);
        NAME(transpose)(job->output.re + start, result.re, lanes, length);
        NAME(transpose)(job->output.im + start, result.im, lanes, length);
    }
    return 0;
}

#undef Split
#undef NAME
#undef REAL
