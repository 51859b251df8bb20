/* What the header's functions are made of. It includes little, so that their names clash with nothing. */
#pragma once
#include <stdint.h>

typedef struct { void *data; const int64_t *shape; } Tensor; /* the header's `model_tensor` */
typedef struct Program Program;

extern const Program *const comp_programs[]; /* the best first, up to NULL */

int comp_call(int function, const Tensor *arguments, Tensor *results);
void comp_free(Tensor *result);
const char *comp_error(void);
