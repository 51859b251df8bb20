/* `cpu_csr_sparse_dense_ffi`: (values, row starts, columns, dense vector or matrix) -> their product.
   An entry outside the dense operand counts as zero, which is how JAX pads. */
#pragma once
#include "threads.h"

enum {
    SUMMED_AT_ONCE = 256, /* entries; a long row is a sum of such sums, which keeps its digits */
    COLUMNS_AT_ONCE = 32,
    PRODUCTS_PER_TASK = 4096,
};

typedef struct {
    const void *values, *starts, *columns, *dense;
    void *result;
    int64_t entries, rows, inner, width, rows_per_task;
    int has_wide_indices;
} Sparse;

static inline int64_t index_at(const void *indices, int64_t i, int is_wide) {
    return is_wide ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) /* which has not started when the dynamic linker picks */
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

/* `name##_part` is inlined with constant widths, for which its sums stay in registers. */
#define SPARSE_PRODUCT(name, Scalar) \
    static inline __attribute__((always_inline)) void name##_part(const Sparse *s, int64_t first, int64_t last, \
                                                                  const Scalar *dense, Scalar *result, int width) { \
        Scalar sums[COLUMNS_AT_ONCE]; \
        for (int j = 0; j < width; j++) result[j] = 0; \
        while (first < last) { \
            for (int j = 0; j < width; j++) sums[j] = 0; \
            for (const int64_t stop = least(first + SUMMED_AT_ONCE, last); first < stop; first++) { \
                const uint64_t column = index_at(s->columns, first, s->has_wide_indices); \
                if (column >= (uint64_t)s->inner) continue; \
                for (int j = 0; j < width; j++) sums[j] += ((const Scalar *)s->values)[first] * dense[column * s->width + j]; \
            } \
            for (int j = 0; j < width; j++) result[j] += sums[j]; \
        } \
    } \
    VECTORISED TASKS(name) { \
        const Sparse s = *(const Sparse *)args; \
        const Scalar *dense = s.dense; \
        for (int64_t row = begin * s.rows_per_task; row < least(end * s.rows_per_task, s.rows) && !*cancel; row++) { \
            const int64_t first = most(index_at(s.starts, row, s.has_wide_indices), 0); \
            const int64_t last = least(index_at(s.starts, row + 1, s.has_wide_indices), s.entries); \
            Scalar *result = (Scalar *)s.result + row * s.width; \
            int64_t j = 0; \
            for (; j + COLUMNS_AT_ONCE <= s.width; j += COLUMNS_AT_ONCE) \
                name##_part(&s, first, last, dense + j, result + j, COLUMNS_AT_ONCE); \
            for (; j + 8 <= s.width; j += 8) name##_part(&s, first, last, dense + j, result + j, 8); \
            for (; j + 2 <= s.width; j += 2) name##_part(&s, first, last, dense + j, result + j, 2); \
            if (j < s.width) name##_part(&s, first, last, dense + j, result + j, 1); \
        } \
        return COMP_DONE; \
    }

SPARSE_PRODUCT(sparse_i32, uint32_t)
SPARSE_PRODUCT(sparse_i64, uint64_t)
SPARSE_PRODUCT(sparse_f32, float)
SPARSE_PRODUCT(sparse_f64, double)
SPARSE_PRODUCT(sparse_c64, float _Complex)
SPARSE_PRODUCT(sparse_c128, double _Complex)

static int32_t multiply_sparse(const CompCustomCall *call) {
    const CompKernel kernels[COMP_C128 + 1] = {
        [COMP_I32] = sparse_i32, [COMP_I64] = sparse_i64, [COMP_F32] = sparse_f32,
        [COMP_F64] = sparse_f64, [COMP_C64] = sparse_c64, [COMP_C128] = sparse_c128,
    };
    if (call->argument_count != 4 || call->result_count != 1) return comp_fail(call, "it takes 4 operands and gives 1 result");
    const CompTensor *values = call->arguments, *starts = values + 1, *columns = values + 2, *dense = values + 3;
    if (!kernels[values->type] || dense->type != values->type || call->results->type != values->type)
        return comp_fail(call, "the matrices must all be of i32, i64, f32, f64 or a complex type");
    if ((starts->type != COMP_I32 && starts->type != COMP_I64) || columns->type != starts->type)
        return comp_fail(call, "the indices must all be of i32 or i64");
    if (values->rank != 1 || starts->rank != 1 || columns->rank != 1 || dense->rank < 1 || dense->rank > 2 ||
        call->results->rank != dense->rank || columns->shape[0] != values->shape[0] || !starts->shape[0])
        return comp_fail(call, "it needs values, row starts and columns, and then a vector or a matrix");
    const int64_t rows = starts->shape[0] - 1, width = dense->rank == 2 ? dense->shape[1] : 1, entries = values->shape[0];
    void *result = call->allocate(call, 0, (int64_t[]){rows, width});
    if (!result) return COMP_FAILED;
    const int64_t rows_per_task = most(1, PRODUCTS_PER_TASK / ((entries / most(rows, 1) + 1.) * most(width, 1)));
    const Sparse s = {values->data, starts->data, columns->data, dense->data, result, entries, rows, dense->shape[0], width,
                      rows_per_task, starts->type == COMP_I64};
    call->threads->run(&(CompWork){kernels[values->type], &s, parts_of(rows, rows_per_task), &call->call->cancel}, call->state);
    return COMP_DONE;
}
