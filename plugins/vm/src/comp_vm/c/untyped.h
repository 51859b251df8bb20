/* Runs a custom call that takes bare addresses (`CustomCallSpec(native=True)`). Its function is the state. */
#pragma once
#include "../include/comp_native.h"

typedef int (*Untyped)(void **arguments, void **results);

static int32_t call_untyped(const CompCustomCall *self) {
    void *addresses[self->argument_count + self->result_count + 1], **results = addresses + self->argument_count;
    for (int i = 0; i < self->argument_count; i++) addresses[i] = self->arguments[i].data;
    for (int i = 0; i < self->result_count; i++) {
        const CompTensor *result = &self->results[i];
        if (!result->data) return comp_fail(self, "it needs results of static shapes");
        results[i] = memset(result->data, 0, comp_elements(result) * result->element_bytes);
    }
    return (*(Untyped *)self->state)(addresses, results);
}
