/* A `Precision`: the loops that LAPACK lacks, or that are over before it has checked its arguments.
   Included once for each SCALAR, with its REAL, the LIMIT macros of that, and a NAME. Matrices are row-major. */

#define IS_COMPLEX (sizeof(SCALAR) != sizeof(REAL))

/* As LAPACK compares pivots. */
static inline REAL NAME(magnitude)(SCALAR x) { return IS_COMPLEX ? fabs(creal(x)) + fabs(cimag(x)) : fabs(creal(x)); }
static inline SCALAR NAME(conjugate)(SCALAR x) { return IS_COMPLEX ? (SCALAR)conj(x) : x; }
static double NAME(real_part)(const void *x) { return *(const REAL *)x; }

static int NAME(is_finite)(const void *data, int64_t count) {
    int finite = 1;
    for (int64_t i = 0; i < count * (1 + IS_COMPLEX); i++) finite &= fabs(((const REAL *)data)[i]) <= LIMIT(MAX);
    return finite;
}

/* The source's columns [first, last) become rows of the target. A strip of them is a cache line or two wide. */
static void NAME(transpose)(void *target, const void *source, int64_t rows, int64_t columns, int64_t first, int64_t last) {
    enum { STRIP = 8, RUN = 32 };
    SCALAR *restrict to = target;
    const SCALAR *restrict from = source;
    for (int64_t top = 0; top < rows; top += RUN)
        for (int64_t left = first; left < last; left += STRIP)
            for (int64_t j = left; j < least(left + STRIP, last); j++)
                for (int64_t i = top; i < least(top + RUN, rows); i++) to[j * rows + i] = from[i * columns + j];
}

/* A real matrix's conjugate eigenvectors come as two adjacent ones: the real part, and the imaginary part. */
static void NAME(join_conjugates)(void *vectors, const void *packed, const void *imaginary, int64_t n) {
    REAL(*to)[2] = vectors;
    const REAL *from = packed;
    for (int64_t j = 0; j < n; j++) {
        const int is_pair = ((const REAL *)imaginary)[j] != 0 && j + 1 < n;
        for (int64_t i = j * n; i < (j + 1) * n; i++) {
            to[i][0] = from[i], to[i][1] = is_pair ? from[i + n] : 0;
            if (is_pair) to[i + n][0] = from[i], to[i + n][1] = -from[i + n];
        }
        j += is_pair;
    }
}

static inline void NAME(swap_rows)(SCALAR *restrict x, SCALAR *restrict y, int64_t count) {
    for (int64_t j = 0; j < count; j++) {
        const SCALAR kept = x[j];
        x[j] = y[j], y[j] = kept;
    }
}

static int NAME(small_getrf)(void *matrix, int *pivots, int m, int n) {
    SCALAR(*a)[n] = matrix;
    int info = 0;
    for (int k = 0; k < least(m, n); k++) {
        int best = k;
        for (int i = k + 1; i < m; i++)
            if (NAME(magnitude)(a[i][k]) > NAME(magnitude)(a[best][k])) best = i;
        pivots[k] = best + 1;
        if (best != k) NAME(swap_rows)(a[k], a[best], n);
        if (a[k][k] == 0 && !info) info = k + 1;
        for (int i = k + 1; i < m; i++) {
            const SCALAR factor = a[k][k] == 0 ? a[i][k] : (a[i][k] /= a[k][k]);
            for (int j = k + 1; j < n; j++) a[i][j] -= factor * a[k][j];
        }
    }
    return info;
}

/* The upper factor of a matrix is, transposed, the lower factor of its transpose. */
static int NAME(small_potrf)(void *matrix, int n, int is_lower) {
    const int down = is_lower ? n : 1, across = is_lower ? 1 : n;
    for (int j = 0; j < n; j++) {
        SCALAR *pivot_row = (SCALAR *)matrix + j * down;
        REAL root = 0;
        for (int i = j; i < n; i++) {
            SCALAR *row = (SCALAR *)matrix + i * down, rest = row[j * across];
            for (int k = 0; k < j; k++) rest -= row[k * across] * NAME(conjugate)(pivot_row[k * across]);
            if (i > j) row[j * across] = rest / root;
            else if (creal(rest) > 0) row[j * across] = root = sqrt(creal(rest));
            else return row[j * across] = creal(rest), j + 1;
        }
    }
    return 0;
}

/* `options` are the side, uplo, transposition and diagonal. X op(A) = B is solved as op(A)^T X^T = B^T. */
static void NAME(small_trsm)(const void *matrix, void *sides, int m, int n, const void *alpha, const int options[4]) {
    const int is_left = options[0] == 'L', is_turned = (options[2] != 'N') == is_left, conjugates = options[2] == 'C';
    const int order = is_left ? m : n, count = is_left ? n : m, is_forward = (options[1] == 'L') != is_turned;
    const int down = is_turned ? 1 : order, across = is_turned ? order : 1;
    const int next_unknown = is_left ? n : 1, next_side = is_left ? 1 : n;
    for (int step = 0; step < order; step++) {
        const int i = is_forward ? step : order - 1 - step, first = is_forward ? 0 : i + 1;
        const SCALAR *row = (const SCALAR *)matrix + i * down;
        for (int j = 0; j < count; j++) {
            SCALAR *x = (SCALAR *)sides + j * next_side, rest = x[i * next_unknown];
            if (alpha) rest *= *(const SCALAR *)alpha;
            for (int k = first; k < first + step; k++)
                rest -= (conjugates ? NAME(conjugate)(row[k * across]) : row[k * across]) * x[k * next_unknown];
            if (options[3] == 'N') rest /= conjugates ? NAME(conjugate)(row[i * across]) : row[i * across];
            x[i * next_unknown] = rest;
        }
    }
}

/* Gaussian elimination of a tridiagonal system, with rows pivoted by their scaled size as in LAPACK's `lagtf`. As in
   its `lagts`, a pivot by which a row cannot be divided grows by the rounding error of U, doubled until it can. */
static void NAME(perturbed_gtsv)(void *const bands[3], void *sides, int64_t n, int64_t count, void *work) {
    const SCALAR *below = bands[0], *diagonal = bands[1], *above = bands[2];
    SCALAR(*u)[3] = work, (*x)[count] = sides;
    u[0][0] = diagonal[0], u[0][1] = n > 1 ? above[0] : 0, u[0][2] = 0;
    REAL scale = NAME(magnitude)(u[0][0]) + NAME(magnitude)(u[0][1]), largest = 0;
    for (int64_t k = 0; k + 1 < n; k++) {
        SCALAR next[3] = {below[k + 1], diagonal[k + 1], k + 2 < n ? above[k + 1] : 0};
        const REAL next_scale = NAME(magnitude)(next[0]) + NAME(magnitude)(next[1]) + NAME(magnitude)(next[2]);
        if (next[0] != 0 && (u[k][0] == 0 || NAME(magnitude)(next[0]) / next_scale > NAME(magnitude)(u[k][0]) / scale))
            NAME(swap_rows)(u[k], next, 3), NAME(swap_rows)(x[k], x[k + 1], count);
        else
            scale = next_scale;
        const SCALAR factor = next[0] == 0 ? 0 : next[0] / u[k][0];
        u[k + 1][0] = next[1] - factor * u[k][1], u[k + 1][1] = next[2] - factor * u[k][2], u[k + 1][2] = 0;
        for (int64_t j = 0; j < count; j++) x[k + 1][j] -= factor * x[k][j];
    }
    for (int64_t i = 0; i < 3 * n; i++) largest = fmax(largest, NAME(magnitude)(((SCALAR *)work)[i]));
    for (int64_t k = n - 1; k >= 0; k--) {
        REAL widest = 0, nudge = copysign(fmax(LIMIT(EPSILON) * largest, LIMIT(MIN)), creal(u[k][0]));
        for (int64_t j = 0; j < count; j++) {
            for (int64_t d = 1; d < least(3, n - k); d++) x[k][j] -= u[k][d] * x[k + d][j];
            widest = fmax(widest, NAME(magnitude)(x[k][j]));
        }
        SCALAR pivot = u[k][0];
        for (; pivot == 0 || NAME(magnitude)(pivot) < fmin(1, widest * LIMIT(MIN)); nudge *= 2) pivot += nudge;
        for (int64_t j = 0; j < count; j++) x[k][j] /= pivot;
    }
}

static const Precision NAME(precision) = {
    sizeof(SCALAR), IS_COMPLEX, &(const SCALAR){1}, &(const SCALAR){-1}, NAME(real_part), NAME(is_finite), NAME(transpose),
    NAME(join_conjugates), NAME(small_getrf), NAME(small_potrf), NAME(small_trsm), NAME(perturbed_gtsv),
};

#undef IS_COMPLEX
#undef SCALAR
#undef REAL
#undef LIMIT
#undef NAME
