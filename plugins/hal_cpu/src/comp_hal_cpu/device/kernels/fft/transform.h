/* The transform of a panel: a sequence of vectors, with a sequence of its own in each lane. So no number ever changes
 * its lane, and a twiddle is the same in all. It decimates in time, depth first, which suits any size of cache.
 *
 * A vector has BYTES bytes of the type REAL, and NAME(x) gives each function a name of its own.
 */
typedef REAL Vector __attribute__((vector_size(BYTES), aligned(sizeof(REAL)), may_alias));
typedef struct {
    Vector re, im;
} Complex;

INLINE Complex NAME(plus)(Complex a, Complex b) { return (Complex){a.re + b.re, a.im + b.im}; }
INLINE Complex NAME(minus)(Complex a, Complex b) { return (Complex){a.re - b.re, a.im - b.im}; }
INLINE Complex NAME(times)(Complex a, REAL re, REAL im) {
    return (Complex){a.re * re - a.im * im, a.re * im + a.im * re};
}

INLINE Complex NAME(turned)(Complex a, const int sixteenths) {
    const REAL half = M_SQRT1_2;
    if (sixteenths == 0) return a;
    if (sixteenths == 2) return (Complex){(a.re + a.im) * half, (a.im - a.re) * half};
    if (sixteenths == 4) return (Complex){a.im, -a.re};
    if (sixteenths == 6) return (Complex){(a.im - a.re) * half, (a.re + a.im) * -half};
    return NAME(times)(a, cos(M_PI / 8 * sixteenths), -sin(M_PI / 8 * sixteenths));
}

INLINE void NAME(even_butterfly)(Complex *x, Complex *out, int64_t apart, const int radix) {
    UNROLLED for (int half = 8; half; half /= 2)
        UNROLLED for (int j = 0; j < radix; j++)
            if (half < radix && !(j & half)) {
                const Complex a = x[j], b = x[j + half];
                x[j] = NAME(plus)(a, b), x[j + half] = NAME(turned)(NAME(minus)(a, b), j % half * 8 / half);
            }
    static const int reversed[] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};
    UNROLLED for (int k = 0; k < radix; k++) out[k * apart] = x[reversed[k] * radix / 16];
}

/* Pairs j with radix - j, whose roots are conjugate. Those of the radix lie `gap` numbers apart. */
INLINE void NAME(odd_butterfly)(Complex *x, Complex *out, int64_t apart, const int radix, const REAL *roots,
                                int64_t gap) {
    Complex total = x[0];
    for (int j = 1; j <= radix / 2; j++) {
        const Complex a = x[j], b = x[radix - j];
        x[j] = NAME(plus)(a, b), x[radix - j] = NAME(minus)(a, b);
        total = NAME(plus)(total, x[j]);
    }
    for (int k = 1; k <= radix / 2; k++) {
        Complex even = x[0], odd = {0};
        for (int j = 1, root = k; j <= radix / 2; j++, root += root + k < radix ? k : k - radix) {
            const REAL re = roots[root * gap], im = roots[root * gap + 1];
            even.re += x[j].re * re, odd.re -= x[radix - j].im * im;
            even.im += x[j].im * re, odd.im += x[radix - j].re * im;
        }
        out[k * apart] = NAME(plus)(even, odd), out[(radix - k) * apart] = NAME(minus)(even, odd);
    }
    out[0] = total;
}

/* Butterfly p reads number j at p * next + j * step of `re` and `im`. The first pass writes its results side by side,
 * and has no twiddles. The others write each where they read one. */
typedef struct {
    const REAL *re, *im;
    int64_t next, step, count;
    Complex *out;
    int is_first;
    const REAL *roots;
    int64_t gap; /* between the roots of the length that this pass completes */
} Pass;

INLINE void NAME(butterflies)(const Pass pass, Complex *x, const int radix) {
    const int64_t apart = pass.is_first ? 1 : pass.count, next = pass.is_first ? radix : 1;
    for (int64_t p = 0; p < pass.count; p++) {
        const REAL *re = pass.re + p * pass.next, *im = pass.im + p * pass.next, *root = pass.roots;
#pragma GCC unroll 16
        for (int j = 0; j < radix; j++, re += pass.step, im += pass.step) x[j] = (Complex){*(Vector *)re, *(Vector *)im};
        if (radix < 16 || radix % 2 ? p && !pass.is_first : 0)
            for (int j = 1; j < radix; j++) root += p * pass.gap, x[j] = NAME(times)(x[j], root[0], root[1]);
        if (radix % 2) NAME(odd_butterfly)(x, pass.out + p * next, apart, radix, pass.roots, pass.gap * apart);
        else NAME(even_butterfly)(x, pass.out + p * next, apart, radix);
    }
}

static __attribute__((noinline)) void NAME(pass)(const Pass *pass, int radix) {
#define FIXED(radix)                            \
    case radix: {                               \
        Complex held[radix];                    \
        return NAME(butterflies)(*pass, held, radix); \
    }
    switch (radix) { FIXED(1) FIXED(2) FIXED(3) FIXED(4) FIXED(5) FIXED(7) FIXED(8) FIXED(16) }
#undef FIXED
    Complex held[LARGEST_RADIX] __attribute__((aligned(BYTES)));
    NAME(butterflies)(*pass, held, radix | 1);
}

/* `radices` multiply to the length. The numbers lie `step` apart, and the length's roots `gap` apart. */
static void NAME(transform)(Complex *out, const REAL *re, const REAL *im, int64_t step, int64_t length,
                            const int *radices, const REAL *roots, int64_t gap) {
    const int radix = radices[0];
    const int64_t part = (uint32_t)length / radix;
    if (part == 1) return NAME(pass)(&(Pass){re, im, 0, step, 1, out, 1, roots, gap}, radix);
    if (part == radices[1]) NAME(pass)(&(Pass){re, im, step, step * radix, radix, out, 1, roots, gap * radix}, part);
    else
        for (int j = 0; j < radix; j++)
            NAME(transform)(out + j * part, re + j * step, im + j * step, step * radix, part, radices + 1, roots,
                            gap * radix);
    const REAL *numbers = (const REAL *)out;
    NAME(pass)(&(Pass){numbers, numbers + LANES, 2 * LANES, 2 * LANES * part, part, out, 0, roots, gap}, radix);
}

/* A real signal's even and odd numbers are transformed as one complex sequence. These are the steps between its numbers
 * k and length - k and the signal's own, either way; u is -i times the signal's root k, conjugated for an inverse. */
#define UNTANGLE(Type, a_re, a_im, b_re, b_im, u_re, u_im)                                                      \
    do {                                                                                                        \
        const Type sum_re = a_re + b_re, sum_im = a_im - b_im, less_re = a_re - b_re, less_im = a_im + b_im;    \
        const Type odd_re = less_re * (u_re) - less_im * (u_im), odd_im = less_re * (u_im) + less_im * (u_re);  \
        a_re = sum_re + odd_re, a_im = sum_im + odd_im, b_re = sum_re - odd_re, b_im = odd_im - sum_im;         \
    } while (0)

/* In place, on length + 1 numbers. A spectrum comes out doubled. */
static void NAME(untangle_panel)(Complex *x, int64_t length, const REAL *roots, int is_inverse) {
    if (is_inverse) x[0].im = x[length].im = (Vector){0};
    else x[length] = x[0];
    for (int64_t k = 0; 2 * k <= length; k++) {
        Complex a = x[k], b = x[length - k];
        UNTANGLE(Vector, a.re, a.im, b.re, b.im, roots[2 * k + 1], is_inverse ? roots[2 * k] : -roots[2 * k]);
        x[length - k] = b, x[k] = a;
    }
}
