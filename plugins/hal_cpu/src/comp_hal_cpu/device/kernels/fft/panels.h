/* Copies sequences into panels, transforms them, and copies them out: rows by transposing, and columns as they lie. */
typedef __typeof__((Vector){0} < (Vector){0}) Picks;

INLINE Picks NAME(lane_numbers)(void) {
    Picks numbers;
    UNROLLED for (int lane = 0; lane < LANES; lane++) numbers[lane] = lane;
    return numbers;
}

/* Each stage swaps one bit of the row's number with that bit of the lane's. */
INLINE void NAME(transpose)(Vector *rows) {
    const Picks lanes = NAME(lane_numbers)();
    UNROLLED for (int bit = LANES / 2; bit; bit /= 2)
        UNROLLED for (int i = 0; i < LANES; i++)
            if (!(i & bit)) {
                const Picks low = (lanes & ~bit) + (lanes & bit) * (LANES / bit);
                const Vector a = rows[i], b = rows[i + bit];
                rows[i] = __builtin_shuffle(a, b, low), rows[i + bit] = __builtin_shuffle(a, b, low + bit);
            }
}

/* Vector j, of vectors that lie `apart`, gets number j of each row. The last row fills the lanes that are left. */
static void NAME(read_rows)(Vector *panel, int64_t apart, const REAL *rows, int64_t row_step, int64_t lanes,
                            int64_t count) {
    int64_t j = 0;
    for (; j + LANES <= count; j += LANES) {
        Vector block[LANES];
        const REAL *row = rows + j;
        UNROLLED for (int l = 0; l < LANES; l++) block[l] = *(Vector *)row, row += l + 1 < lanes ? row_step : 0;
        NAME(transpose)(block);
        UNROLLED for (int l = 0; l < LANES; l++) panel[(j + l) * apart] = block[l];
    }
    for (; j < count; j++)
        for (int l = 0; l < LANES; l++) panel[j * apart][l] = rows[smaller(l, lanes - 1) * row_step + j];
}

/* Vector j ^ swap gives number j. */
static void NAME(write_rows)(const Vector *panel, int64_t apart, int swap, REAL scale, REAL *rows, int64_t row_step,
                             int64_t lanes, int64_t count) {
    int64_t j = 0;
    for (; j + LANES <= count; j += LANES) {
        Vector block[LANES];
        UNROLLED for (int l = 0; l < LANES; l++) block[l] = panel[(j + (l ^ swap)) * apart] * scale;
        NAME(transpose)(block);
        UNROLLED for (int l = 0; l < LANES; l++)
            if (l < lanes) *(Vector *)(rows + l * row_step + j) = block[l];
    }
    for (; j < count; j++)
        for (int l = 0; l < lanes; l++) rows[l * row_step + j] = panel[(j ^ swap) * apart][l] * scale;
}

/* One side of a task: its sequences in memory, and their panels, which lie `room` apart. */
typedef struct {
    Layout layout;
    REAL *re, *im;
    int64_t lanes, count, room;
    Complex *panels;
} Side;

INLINE Side NAME(side)(Layout layout, void *const *parts, int64_t group, int64_t first, int64_t lanes, int64_t count,
                       int64_t room, Complex *panels) {
    const int64_t start = (group * layout.group_step + first * layout.lane_step) << layout.is_interleaved;
    REAL *re = (REAL *)parts[0] + start;
    return (Side){layout, re, layout.is_interleaved ? re + 1 : (REAL *)parts[1] + start, lanes, count, room, panels};
}

enum { NAME(AHEAD) = 8 }; /* rows: columns cross too many pages for the CPU to fetch them by itself */

/* Columns go through memory once for all panels, since a longer run of a row is fetched sooner. */
static void NAME(read_columns)(const Side side) {
    const Picks evens = NAME(lane_numbers)() * 2;
    const int64_t wide = 1 + side.layout.is_interleaved, step = side.layout.step * wide;
    for (int64_t j = 0; j < side.count; j++) {
        const REAL *re = side.re + j * step, *im = side.im + j * step;
        Complex *x = side.panels + j;
        int64_t left = side.lanes;
        for (; left >= LANES; left -= LANES, x += side.room, re += LANES * wide, im += LANES * wide) {
            const REAL *second = wide == 2 ? re + LANES : im;
            __builtin_prefetch(re + NAME(AHEAD) * step), __builtin_prefetch(second + NAME(AHEAD) * step);
            const Vector a = *(Vector *)re, b = *(Vector *)second;
            *x = wide == 2 ? (Complex){__builtin_shuffle(a, b, evens), __builtin_shuffle(a, b, evens + 1)}
                           : (Complex){a, b};
        }
        if (left) *x = (Complex){0};
        ROLLED for (int l = 0; l < left; l++) x->re[l] = re[l * wide], x->im[l] = im[l * wide];
    }
}

static void NAME(write_columns)(const Side side, int swap, REAL scale) {
    const Picks lanes = NAME(lane_numbers)(), low = (lanes >> 1) + (lanes & 1) * LANES;
    const int64_t wide = 1 + side.layout.is_interleaved, step = side.layout.step * wide;
    for (int64_t j = 0; j < side.count; j++) {
        REAL *re = side.re + j * step, *im = side.im + j * step;
        const Vector *x = &side.panels[j].re;
        int64_t left = side.lanes;
        for (; left >= LANES; left -= LANES, x += 2 * side.room, re += LANES * wide, im += LANES * wide) {
            REAL *second = wide == 2 ? re + LANES : im;
            __builtin_prefetch(re + NAME(AHEAD) * step, 1), __builtin_prefetch(second + NAME(AHEAD) * step, 1);
            const Vector a = x[swap] * scale, b = x[!swap] * scale;
            *(Vector *)re = wide == 2 ? __builtin_shuffle(a, b, low) : a;
            *(Vector *)second = wide == 2 ? __builtin_shuffle(a, b, low + LANES / 2) : b;
        }
        ROLLED for (int l = 0; l < left; l++) re[l * wide] = x[swap][l] * scale, im[l * wide] = x[!swap][l] * scale;
    }
}

static void NAME(read_panel)(const Side *side, int64_t first, Complex *x) {
    const int64_t step = side->layout.lane_step, lanes = smaller(LANES, side->lanes - first);
    if (side->layout.is_interleaved)
        return NAME(read_rows)(&x->re, 1, side->re + 2 * first * step, 2 * step, lanes, 2 * side->count);
    NAME(read_rows)(&x->re, 2, side->re + first * step, step, lanes, side->count);
    NAME(read_rows)(&x->im, 2, side->im + first * step, step, lanes, side->count);
}

static void NAME(write_panel)(const Side *side, int64_t first, const Vector *x, int swap, REAL scale) {
    const int64_t step = side->layout.lane_step, lanes = smaller(LANES, side->lanes - first);
    if (side->layout.is_interleaved)
        return NAME(write_rows)(x, 1, swap, scale, side->re + 2 * first * step, 2 * step, lanes, 2 * side->count);
    NAME(write_rows)(x + swap, 2, 0, scale, side->re + first * step, step, lanes, side->count);
    NAME(write_rows)(x + !swap, 2, 0, scale, side->im + first * step, step, lanes, side->count);
}

/* The twiddles between the two halves of a long transform. */
static void NAME(turn)(Complex *x, const Panels *job, int64_t lane) {
    const Picks evens = NAME(lane_numbers)() * 2;
    const REAL *coarse = (const REAL *)job->coarse + 2 * (lane / TURN_LANES) * job->length;
    const REAL *fine = (const REAL *)job->fine + 2 * (lane % TURN_LANES);
    for (int64_t k = 0; k < job->length; k++, fine += 2 * TURN_LANES) {
        const Vector a = *(Vector *)fine, b = *(Vector *)(fine + LANES);
        const Complex near = {__builtin_shuffle(a, b, evens), __builtin_shuffle(a, b, evens + 1)};
        const Complex w = NAME(times)(near, coarse[2 * k], coarse[2 * k + 1]), z = x[k];
        x[k] = (Complex){z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
    }
}

/* An inverse is the transform with its parts swapped, before and after. */
KERNEL(NAME(panels)) {
    const Panels *job = args;
    const int64_t length = job->length, room = length + 1, pieces = (job->lanes - 1) / job->task_lanes + 1;
    const int inverse = job->is_inverse, from_real = job->is_real && !inverse, to_real = job->is_real && inverse;
    const int from_rows = job->from.step == 1, to_rows = job->to.step == 1;
    const REAL scale = (from_real ? 0.5 : 1.0) / job->divisor;
    int radices[64] = {1};
    for (int64_t rest = length, i = 0; rest > 1; rest /= radices[i++]) radices[i] = radix_of(rest);
    Complex *spare = scratch, *panels = spare + room;
    for (int64_t task = begin; task < end && !*cancel; task++) {
        const int64_t group = task / pieces, start = task % pieces * job->task_lanes;
        const int64_t lanes = smaller(job->task_lanes, job->lanes - start);
        const Side from = NAME(side)(job->from, (void **)job->source, group, start, lanes, length + to_real, room, panels);
        const Side to = NAME(side)(job->to, job->target, group, start, lanes, length + from_real, room, spare);
        if (!from_rows) NAME(read_columns)(from);
        for (int64_t first = 0; first < lanes; first += LANES) {
            Complex *in = panels + (from_rows && to_rows ? 0 : first / LANES * room), *out = in - room;
            if (from_rows) NAME(read_panel)(&from, first, in);
            if (to_real) NAME(untangle_panel)(in, length, job->roots, 1);
            const REAL *parts[] = {(REAL *)&in->re, (REAL *)&in->im};
            NAME(transform)(out, parts[inverse], parts[!inverse], 2 * LANES, length, radices, job->roots,
                            2 << job->is_real);
            if (from_real) NAME(untangle_panel)(out, length, job->roots, 0);
            if (job->fine) NAME(turn)(out, job, start + first);
            if (to_rows) NAME(write_panel)(&to, first, &out->re, inverse, scale);
        }
        if (!to_rows) NAME(write_columns)(to, inverse, scale);
    }
    return *cancel;
}
