#include <stdio.h>

#include "comp_native.h"

/* (f32[?], i32) -> (f32[?], i32): the elements above the attribute "range.low", and their count less the integer. */
int32_t keep_above(const CompCustomCall *call) {
    const CompTensor *low = comp_attribute(call, "range.low");
    if (!low || low->type != COMP_F64) return comp_fail(call, "it needs a low end");
    const float *x = call->arguments[0].data;
    int64_t count = 0;
    float *kept = call->scratch(call, comp_elements(call->arguments) * sizeof(float));
    for (int64_t i = 0; i < call->arguments[0].shape[0]; i++)
        if (x[i] > *(double *)low->data) kept[count++] = x[i];
    void *result = call->allocate(call, 0, &count);
    if (!result) return COMP_FAILED;
    memcpy(result, kept, count * sizeof(float));
    *(int32_t *)call->results[1].data = count - *(int32_t *)call->arguments[1].data;
    return COMP_DONE;
}

int32_t do_nothing(const CompCustomCall *call) { return COMP_DONE; }
int32_t give_up(const CompCustomCall *call) { return 7; }

/* Fails with a description of its state and attributes. */
int32_t describe(const CompCustomCall *call) {
    static char text[512];
    char *end = text + sprintf(text, "%s", (char *)call->state);
    for (int i = 0; i < call->attribute_count; i++) {
        const CompTensor *value = &call->attributes[i].value;
        end += sprintf(end, " %s:%s*%d", call->attributes[i].name, value->dtype, (int)comp_elements(value));
        if (value->type == COMP_U8) end += sprintf(end, "=%s", (char *)value->data);
    }
    return comp_fail(call, text);
}
