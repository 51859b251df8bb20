/* A call from outside: tensors are checked and become registers, and registers become results. */
#pragma once
#include <stddef.h>

#include "instructions.h"

enum { OFFERED_FROM = 1 << 14 }; /* bytes; a smaller result is copied sooner than it is checked for overlap */

/* What `comp_free` finds before the shape of a result. */
typedef struct Receipt {
    Owner *owner;
    int64_t shape[];
} Receipt;

typedef struct {
    const Function *function;
    Owner *arguments; /* each holds a count on itself, so that none is destroyed */
    Register *frame;
    Fiber fiber;
} Call;

static int32_t object_to(const Call *call, const Parameter *parameter, const char *problem) {
    return fail("%s of @%s %s", parameter->label, call->function->name, problem);
}

static int32_t tell_mismatch(const Call *call, const Parameter *parameter, const int64_t *shape) {
    const Port *port = &parameter->port;
    object_to(call, parameter, "");
    for (int i = 0; i < port->rank; i++)
        if (port->shape[i] == DYNAMIC && shape[i] > port->bounds[i])
            return fail("has the extent %lld in dimension %d, above its bound %lld", (long long)shape[i], i, (long long)port->bounds[i]);
    fail("must be "), tell_type(parameter->dtype, port->rank, port->shape, 1);
    return fail(", got "), tell_type(parameter->dtype, port->rank, shape, 0);
}

/* Checks a tensor of the caller's, and finds its size. */
static int32_t measure(const Call *call, const Parameter *parameter, const Tensor *tensor, int64_t *size) {
    const Port *port = &parameter->port;
    if (tensor->shape && !admits(port, tensor->shape)) return tell_mismatch(call, parameter, tensor->shape);
    if (!tensor->shape && !admits(port, port->shape)) return object_to(call, parameter, "has a dynamic extent, so its shape must be given");
    if ((*size = bytes_of(port, tensor->shape ?: port->shape)) < 0) return object_to(call, parameter, "has a size that overflows");
    if (*size && !tensor->data) return object_to(call, parameter, "has no data");
    if ((uintptr_t)tensor->data & (parameter->alignment - 1)) return object_to(call, parameter, "is not aligned to its elements");
    return COMP_DONE;
}

static int overlaps_argument(const Call *call, const char *start, int64_t size, int excepted) {
    for (int i = 0; i < call->function->argument_count; i++) {
        const Owner *other = &call->arguments[i];
        if (i != excepted && other->start < start + size && start < other->start + other->size) return 1;
    }
    return 0;
}

static int32_t put_arguments(Call *call, const Tensor *tensors) {
    static int64_t nothing;
    const Parameter *parameters = call->function->parameters;
    for (int i = 0; i < call->function->argument_count; i++) {
        call->arguments[i] = (Owner){1, tensors[i].data ?: &nothing, .kind = READ_ONLY};
        if (measure(call, &parameters[i], &tensors[i], &call->arguments[i].size)) return COMP_FAILED;
    }
    Register *next = call->frame;
    for (int i = 0; i < call->function->argument_count; i++) {
        const Port *port = &parameters[i].port;
        Owner *owner = &call->arguments[i];
        Register *ref = next++;
        if (port->is_scalar) {
            memcpy(&ref->value, owner->start, port->itemsize);
            ref->value = signed_bits(ref->value, 8 * port->itemsize);
            continue;
        }
        const int is_ours = port->kind != READ_ONLY && !overlaps_argument(call, owner->start, owner->size, i);
        if (port->kind == MEMREF && !is_ours) return object_to(call, &parameters[i], "is written, so it must not overlap another argument");
        if (port->kind == MEMREF) owner->kind = MEMREF;
        if (port->kind != DONATED || !is_ours) owner->count++;
        else if (!(owner = new_owner(DONATED, owner->start, owner->size))) return lack_memory("", sizeof(Owner));
        *ref = (Register){(int64_t)owner->start, owner};
        for (int d = 0; d < port->rank; d++)
            if (port->shape[d] == DYNAMIC) next++->value = tensors[i].shape[d];
    }
    return COMP_DONE;
}

static int32_t find_destinations(Call *call, const Tensor *arguments, Tensor *results) {
    for (int i = 0; i < call->function->result_count; i++) {
        const Parameter *parameter = &call->function->parameters[call->function->argument_count + i];
        Destination *to = &call->fiber.destinations[i];
        const int updates = parameter->updates;
        if (updates < 0 && !results) return fail("the results of @%s are NULL", call->function->name);
        if (updates >= 0) to->updated = (Tensor){call->arguments[updates].start, arguments[updates].shape};
        to->tensor = updates < 0 ? &results[i] : &to->updated;
        if (!(to->data = to->tensor->data)) continue;
        if (measure(call, parameter, to->tensor, &to->size)) return COMP_FAILED;
        to->is_offered = to->size >= OFFERED_FROM && !overlaps_argument(call, to->data, to->size, -1);
    }
    return COMP_DONE;
}

/* All that can fail in handing one result over. Afterwards `ref` lies where no other result will be written. */
static int32_t secure_result(Call *call, const Parameter *parameter, Register *ref, Destination *to) {
    const Tensor *given = to->tensor;
    const Port *port = &parameter->port;
    int64_t shape[port->rank + 1];
    for (int d = 0, next = 0; d < port->rank; d++) shape[d] = port->shape[d] == DYNAMIC ? ref[++next].value : port->shape[d];
    const int64_t size = bytes_of(port, shape);
    if (size < 0) return object_to(call, parameter, "has an extent that is negative or overflows");
    if (to->data && given->shape && memcmp(shape, given->shape, port->rank * sizeof *shape)) {
        object_to(call, parameter, "is "), tell_type(parameter->dtype, port->rank, shape, 0);
        return fail(", and its buffer is "), tell_type(parameter->dtype, port->rank, given->shape, 0);
    }
    if (port->is_scalar) {
        Owner *owner = allocate(size);
        if (!owner) return lack_memory("", size);
        memcpy(owner->start, &ref->value, size);
        put(ref, (int64_t)owner->start, owner);
    }
    if (!spans(ref, 0, size)) return object_to(call, parameter, "is larger than its buffer");
    const int is_pooled = ref->owner->kind == POOLED;
    const int may_stay = to->data ? is_pooled || (char *)ref->value == to->data : is_pooled && may_take_over(ref->owner, size);
    if (!may_stay && move_to_copy("", ref, size)) return COMP_FAILED;
    if (to->data) return COMP_DONE;
    if (!(to->receipt = malloc(sizeof(Receipt) + sizeof shape))) return lack_memory("", sizeof shape);
    memcpy(to->receipt->shape, shape, port->rank * sizeof *shape);
    return COMP_DONE;
}

static void hand_over(const Port *port, Register *ref, Destination *to) {
    Tensor *result = to->tensor;
    if (to->data) {
        if ((char *)ref->value != to->data) copy_bytes(&comp_threads, to->data, (char *)ref->value, to->size);
        result->shape = result->shape ?: port->shape;
    } else {
        *result = (Tensor){(void *)ref->value, to->receipt->shape};
        to->receipt->owner = ref->owner;
        ref->owner = NULL, to->receipt = NULL;
    }
}

static Register *after(const Port *port, Register *ref) {
    for (int d = 0; d < port->rank; d++) ref += port->shape[d] == DYNAMIC;
    return ref + 1;
}

/* Either all results are set, or none. */
static int32_t take_results(Call *call) {
    const Function *function = call->function;
    const Parameter *parameters = function->parameters + function->argument_count;
    Register *const first = call->frame + function->routine->registers, *ref = first;
    for (int i = 0; i < function->result_count; ref = after(&parameters[i++].port, ref))
        if (secure_result(call, &parameters[i], ref, &call->fiber.destinations[i])) return COMP_FAILED;
    ref = first;
    for (int i = 0; i < function->result_count; ref = after(&parameters[i++].port, ref))
        hand_over(&parameters[i].port, ref, &call->fiber.destinations[i]);
    return COMP_DONE;
}

static int32_t call_function(const Function *function, const Tensor *arguments, Tensor *results) {
    const Routine *routine = function->routine;
    if (function->argument_count && !arguments) return fail("the arguments of @%s are NULL", function->name);
    const int64_t registers = routine->registers + routine->results;
    const int64_t size = registers * sizeof(Register) + function->argument_count * sizeof(Owner) + function->result_count * sizeof(Destination);
    Call call = {function, .frame = calloc(size + 1, 1)};
    if (!call.frame) return lack_memory("", size);
    call.arguments = (Owner *)(call.frame + registers);
    call.fiber.destinations = (Destination *)(call.arguments + function->argument_count);

    int32_t status = put_arguments(&call, arguments) ?: find_destinations(&call, arguments, results);
    status = status ?: routine->code(&call.fiber, call.frame);
    clear(call.frame, routine->registers);
    status = status ?: take_results(&call);
    clear(call.frame + routine->registers, routine->results);
    for (int i = 0; i < function->result_count; i++) free(call.fiber.destinations[i].receipt);
    free(call.frame);
    return status;
}

void comp_free(Tensor *result) {
    Receipt *receipt = result && result->data && result->shape ? (Receipt *)((char *)result->shape - offsetof(Receipt, shape)) : NULL;
    if (!receipt || !receipt->owner) return;
    release(receipt->owner);
    free(receipt);
    *result = (Tensor){0};
}
