/* The FFT's kernels for the type REAL, whose names end in TYPE. Each runs the widest variant that the CPU has. */
#include "jobs.h"

#define BYTES 16
#include "variant.h"

#if defined(__x86_64__)
#pragma GCC push_options
#pragma GCC target("avx2,fma")
#define BYTES 32
#include "variant.h"
#pragma GCC target("avx512f,avx512dq,prefer-vector-width=512")
#define BYTES 64
#include "variant.h"
#pragma GCC pop_options
#define WIDEST(name)                                                                            \
    (__builtin_cpu_supports("avx512dq")                               ? JOIN(name, JOIN(REAL, 64)) \
     : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? JOIN(name, JOIN(REAL, 32)) \
                                                                      : JOIN(name, JOIN(REAL, 16)))
#else
#define WIDEST(name) JOIN(name, JOIN(REAL, 16))
#endif

KERNEL(JOIN(comp_fft_panels, TYPE)) { return WIDEST(panels)(args, begin, end, scratch, cancel); }
KERNEL(JOIN(comp_fft_untangle, TYPE)) { return WIDEST(untangle)(args, begin, end, scratch, cancel); }
KERNEL(JOIN(comp_fft_weigh, TYPE)) { return WIDEST(weigh)(args, begin, end, scratch, cancel); }

/* table[i][j] = e^(-2 pi i (first + i step) j / length), with a task for each i. */
KERNEL(JOIN(comp_fft_roots, TYPE)) {
    const struct { int64_t first, step, columns, length; REAL *table; } *job = args;
    for (int64_t i = begin; i < end; i++)
        for (int64_t j = 0; j < job->columns; j++) {
            double re, im;
            root_of_unity((job->first + i * job->step) * j, job->length, &re, &im);
            job->table[2 * (i * job->columns + j)] = re, job->table[2 * (i * job->columns + j) + 1] = im;
        }
    return 0;
}

/* Bluestein's filter: e^(pi i j^2 / length) for j on either side of 0, around a circle of `padded` numbers. */
KERNEL(JOIN(comp_fft_chirp, TYPE)) {
    const struct { int64_t piece, length, padded; REAL *re, *im; } *job = args;
    for (int64_t at = begin * job->piece; at < smaller(end * job->piece, job->padded); at++) {
        const int64_t j = smaller(at, job->padded - at);
        double re = 0, im = 0;
        if (j < job->length) root_of_unity(j * j, 2 * job->length, &re, &im);
        job->re[at] = re, job->im[at] = -im;
    }
    return 0;
}

#undef WIDEST
#undef REAL
#undef TYPE
