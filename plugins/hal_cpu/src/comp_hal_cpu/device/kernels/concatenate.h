/* Many tensors, side by side. A task copies one range of the result's bytes, whichever pieces those come from. */
#pragma once
#include "kernel.h"

typedef struct {
    int64_t bytes, task_bytes, count;
    const int64_t *starts; /* of each piece within a row of the result, and then the row's length */
    char *tensors[];       /* the pieces, and then the result */
} Concatenation;

KERNEL(comp_concatenate) {
    const Concatenation *job = args;
    const int64_t *starts = job->starts, stop = smaller(end * job->task_bytes, job->bytes);
    int64_t at = begin * job->task_bytes, row = at / starts[job->count], column = at % starts[job->count], piece = 0;
    for (int64_t last = job->count; last - piece > 1;) {
        const int64_t middle = (piece + last) / 2;
        *(starts[middle] <= column ? &piece : &last) = middle;
    }
    while (at < stop) {
        const int64_t width = starts[piece + 1] - starts[piece], size = smaller(starts[piece + 1] - column, stop - at);
        memcpy(job->tensors[job->count] + at, job->tensors[piece] + row * width + column - starts[piece], size);
        at += size, column += size;
        if (++piece == job->count) piece = column = 0, row++;
    }
    return 0;
}
