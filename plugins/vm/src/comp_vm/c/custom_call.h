/* Custom calls in C: registers become the `CompCustomCall` of comp_native.h. */
#pragma once
#include "../include/comp_native.h"
#include "registers.h"

/* An argument or a result. */
typedef struct {
    Port port;
    CompTensor tensor; /* without data */
    int64_t size;      /* in bytes; negative if it depends on the call */
    int first;         /* its ref, among the instruction's arguments or results */
    int extents;       /* where its shape goes among a call's words, if that is dynamic */
} Passage;

typedef struct {
    CompCustomFunction function;
    CompCustomCall call; /* what all calls have in common */
    Passage *passages;
    int words; /* that a call needs, for its tensors and then their dynamic shapes */
    /* A dense copy of a strided array, or NULL. Only Python has those. */
    Owner *(*make_dense)(Register *ref, Port *port, const int64_t *shape);
} CustomSite;

typedef struct {
    CompCustomCall call;
    const CustomSite *site;
    int64_t *words;
    Register *registers;
    const int32_t *results;
    Owner *borrowed; /* a list of what is released when the call returns */
} CustomFrame;

static inline void *refuse(const CompCustomCall *call, const char *why) { return comp_fail(call, why), NULL; }

static inline void *borrow(CustomFrame *frame, Owner *owner) {
    owner->next_free = __atomic_exchange_n(&frame->borrowed, owner, __ATOMIC_ACQ_REL);
    return owner->start;
}

static void *give_scratch(const CompCustomCall *call, int64_t size) {
    Owner *owner = allocate(size);
    return owner ? borrow((CustomFrame *)call, owner) : refuse(call, "out of memory for its scratch space");
}

static inline void *place_result(CustomFrame *frame, const Passage *passage, int64_t size, const int64_t *shape) {
    Register *ref = &frame->registers[frame->results[passage->first]];
    if (passage->port.is_scalar) return ref->value = 0, &ref->value;
    Owner *owner = allocate_typed(size, passage->port.dtype, passage->port.rank, shape);
    if (!owner) return refuse(&frame->call, "out of memory for a result");
    put(ref, (int64_t)owner->start, owner);
    return owner->start;
}

static void *give_result(const CompCustomCall *call, int32_t position, const int64_t *shape) {
    if (position < 0 || position >= call->result_count) return refuse(call, "it allocates a result that the program does not expect");
    CustomFrame *frame = (CustomFrame *)call;
    const Passage *passage = &frame->site->passages[call->argument_count + position];
    CompTensor *tensor = (CompTensor *)&call->results[position];
    if (!admits(&passage->port, shape)) return refuse(call, "a result's shape is not what the program expects");
    if (passage->size >= 0) return tensor->data;
    for (int i = 0, next = passage->first; i < tensor->rank; i++) {
        frame->words[passage->extents + i] = shape[i];
        if (passage->port.shape[i] == DYNAMIC) frame->registers[frame->results[++next]].value = shape[i];
    }
    tensor->shape = frame->words + passage->extents;
    return tensor->data = place_result(frame, passage, bytes_of(&passage->port, shape), shape);
}

static inline void *pass_argument(CustomFrame *frame, Passage *passage, const int32_t *source, CompTensor *tensor) {
    Register *ref = &frame->registers[*source];
    int64_t size = passage->size, *shape = frame->words + passage->extents;
    if (size < 0) {
        for (int i = 0; i < tensor->rank; i++)
            shape[i] = passage->port.shape[i] == DYNAMIC ? frame->registers[*++source].value : passage->port.shape[i];
        tensor->shape = shape, size = bytes_of(&passage->port, shape);
    }
    if (passage->port.is_scalar) return &ref->value;
    if (spans(ref, 0, size)) return (void *)ref->value;
    Owner *copy = frame->site->make_dense ? frame->site->make_dense(ref, &passage->port, tensor->shape) : NULL;
    return copy ? borrow(frame, copy) : refuse(&frame->call, "an operand is larger than its buffer, or than the memory");
}

static inline int32_t run_custom(CustomFrame *frame, const int32_t *arguments) {
    Passage *passages = frame->site->passages;
    CompTensor *tensors = (CompTensor *)frame->words;
    const int count = frame->call.argument_count, total = count + frame->call.result_count;
    for (int i = 0; i < total; i++) tensors[i] = passages[i].tensor;
    for (int i = 0; i < count; i++)
        if (!(tensors[i].data = pass_argument(frame, &passages[i], arguments + passages[i].first, &tensors[i]))) return -1;
    for (int i = count; i < total; i++)
        if (passages[i].size >= 0 && !(tensors[i].data = place_result(frame, &passages[i], passages[i].size, tensors[i].shape)))
            return -1;
    frame->call.arguments = tensors, frame->call.results = tensors + count;
    const int32_t status = frame->site->function(&frame->call);
    if (status) return status;
    for (int i = count; i < total; i++) {
        int64_t *data = tensors[i].data;
        if (!data) return comp_fail(&frame->call, "it did not allocate a result of dynamic shape");
        if (passages[i].port.is_scalar) *data = signed_bits(*data, 8 * tensors[i].element_bytes);
    }
    return frame->call.call->cancel;
}

/* `arguments` and `results` are numbers of `registers`. Returns 0, or a status; `words` then start with the operands. */
static int32_t call_custom(const CustomSite *site, CompCall *call, int64_t *words, Register *registers,
                           const int32_t *arguments, const int32_t *results) {
    CustomFrame frame = {site->call, site, words, registers, results};
    frame.call.allocate = give_result, frame.call.scratch = give_scratch, frame.call.call = call, call->error = NULL;
    const int32_t status = run_custom(&frame, arguments);
    while (frame.borrowed) {
        Owner *owner = frame.borrowed;
        frame.borrowed = owner->next_free;
        release(owner);
    }
    return status;
}
