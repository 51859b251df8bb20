/* Every kernel by its name. Saved programs call these, so a kernel that was released keeps its name and arguments. */
#include "concatenate.h"
#include "limits.h"
#include "long_sort.h"

#define REAL float
#define TYPE f32
#include "fft/kernels.h"

#define REAL double
#define TYPE f64
#include "fft/kernels.h"

#define REAL float
#define NAME(name) name##_f32
#include "format1/fft.h"

#define REAL double
#define NAME(name) name##_f64
#include "format1/fft.h"

typedef struct {
    const char *name;
    void *kernel;
} Entry;

#define ONE(name) {#name, name}
#define BOTH_TYPES(name) ONE(name##_f32), ONE(name##_f64)

static const Entry TABLE[] = {
    ONE(comp_multiply_adds),     ONE(comp_read_words),          ONE(comp_concatenate),

    ONE(comp_sort),              ONE(comp_sort_splitters),      ONE(comp_sort_buckets),     ONE(comp_sort_deal),
    ONE(comp_sort_dealt),        ONE(comp_top_k),               ONE(comp_top_k_of_pieces),

    BOTH_TYPES(comp_fft_panels), BOTH_TYPES(comp_fft_untangle), BOTH_TYPES(comp_fft_weigh), BOTH_TYPES(comp_fft_roots),
    BOTH_TYPES(comp_fft_chirp),  BOTH_TYPES(comp_fft_plan),     BOTH_TYPES(comp_fft),
};
static const int TABLE_LENGTH = sizeof TABLE / sizeof *TABLE;
