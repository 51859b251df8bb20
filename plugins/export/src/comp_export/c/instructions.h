/* What compiled routines call for the VM's instructions that are more than arithmetic. Those that can fail are told
   `where` they stand in the source, and return a status. A list is a count, and then as many numbers of registers. */
#pragma once
#include "copy.h"
#include "failure.h"

enum {
    MAX_DEPTH = 100000,
    UNCHECKED_DEPTH = 32,   /* finding the end of the stack takes system calls */
    FOREIGN_DEPTH = 256,    /* on a stack whose end cannot be found */
    SPARE_STACK = 1 << 18,  /* bytes, for kernels */
};

/* Where a result will go. */
typedef struct {
    Tensor *tensor, updated; /* one of the caller's results, or else `updated`, which stands for an argument */
    char *data;              /* the caller's buffer, or NULL */
    int64_t size;
    int is_offered;          /* the program may compute the result right there */
    struct Receipt *receipt;
} Destination;

/* One call from outside. */
struct Fiber {
    CompCall call;
    Destination *destinations;
    int depth, has_sought_floor;
    char *stack_floor;
};

static int32_t out_of_bounds(const char *where) { return fail("%san access falls outside its buffer, or writes to a constant one", where); }

static int is_writable(const Register *ref, int64_t offset, int64_t size) { return spans(ref, offset, size) && ref->owner->kind != READ_ONLY; }

/* Moves a ref to a copy of its first `size` bytes. */
static int32_t move_to_copy(const char *where, Register *ref, int64_t size) {
    Owner *owner = allocate(size);
    if (!owner) return lack_memory(where, size);
    copy_bytes(&comp_threads, owner->start, (char *)ref->value, size);
    put(ref, (int64_t)owner->start, owner);
    return COMP_DONE;
}

void comp_vm_assign(Register *target, const Register *source) { assign(target, source); }

void comp_vm_release(Register *ref) { put(ref, 0, NULL); }

void comp_vm_offset(Register *target, const Register *ref, uint64_t bytes) {
    assign(target, ref);
    target->value += bytes;
}

/* `result` is the position at which the routine returns this buffer, or -1. */
int32_t comp_vm_alloc(const char *where, Fiber *fiber, Register *target, int64_t size, int64_t result) {
    Destination *destination = result >= 0 && !fiber->depth ? &fiber->destinations[result] : NULL;
    const int is_taken = destination && destination->is_offered && destination->size == size;
    Owner *owner = is_taken ? new_owner(DONATED, destination->data, size) : allocate(size);
    if (!owner) return lack_memory(where, size);
    if (is_taken) destination->is_offered = 0;
    put(target, (int64_t)owner->start, owner);
    return COMP_DONE;
}

int32_t comp_vm_unique(const char *where, Register *ref, int64_t size) {
    if (!spans(ref, 0, size)) return out_of_bounds(where);
    return is_exclusive(ref->owner) ? COMP_DONE : move_to_copy(where, ref, size);
}

int32_t comp_vm_copy(const char *where, const Register *source, const Register *target, int64_t size) {
    if (!spans(source, 0, size) || !is_writable(target, 0, size)) return out_of_bounds(where);
    copy_bytes(&comp_threads, (char *)target->value, (char *)source->value, size);
    return COMP_DONE;
}

int32_t comp_vm_load(const char *where, Register *target, const Register *ref, int64_t offset, int64_t bits) {
    uint64_t value = 0;
    if (!spans(ref, offset, bits / 8)) return out_of_bounds(where);
    memcpy(&value, (char *)ref->value + offset, bits / 8);
    target->value = signed_bits(value, bits);
    return COMP_DONE;
}

int32_t comp_vm_store(const char *where, int64_t value, const Register *ref, int64_t offset, int64_t bits) {
    if (!is_writable(ref, offset, bits / 8)) return out_of_bounds(where);
    memcpy((char *)ref->value + offset, &value, bits / 8);
    return COMP_DONE;
}

static int has_stack_left(Fiber *fiber) {
    if (fiber->depth < UNCHECKED_DEPTH) return 1;
    if (!fiber->has_sought_floor) fiber->stack_floor = stack_floor(), fiber->has_sought_floor = 1;
    return fiber->stack_floor ? (char *)__builtin_frame_address(0) - fiber->stack_floor > SPARE_STACK : fiber->depth < FOREIGN_DEPTH;
}

int32_t comp_vm_call(const char *where, Fiber *fiber, const Routine *routine, Register *caller, const int32_t *arguments,
                     const int32_t *results) {
    if (fiber->depth + 1 >= MAX_DEPTH) return fail("%srecursion is too deep: the limit is %d calls", where, MAX_DEPTH);
    if (!has_stack_left(fiber)) return fail("%srecursion is too deep: this thread's stack is full after %d calls", where, fiber->depth);
    const int64_t count = routine->registers + routine->results;
    Register *frame = calloc(count + 1, sizeof(Register));
    if (!frame) return lack_memory(where, count * sizeof(Register));
    for (int i = 0; i < arguments[0]; i++) assign(&frame[i], &caller[arguments[1 + i]]);
    fiber->depth++;
    const int32_t status = routine->code(fiber, frame);
    fiber->depth--;
    for (int i = 0; i < results[0]; i++) assign(&caller[results[1 + i]], &frame[routine->registers + i]);
    clear(frame, count);
    free(frame);
    return status;
}

void comp_vm_bind(Site *site, CompKernel kernel) { site->kernel = kernel; }

#define DEVICE_FUNCTION(name)                                                                                        \
    int32_t comp_vm_##name(const char *where, Fiber *fiber, Site *site, const int64_t *values, int64_t count) {      \
        return name(site, &fiber->call, values, count, NULL) ? fail("%s%s", where, fiber->call.error) : COMP_DONE; \
    }
DEVICE_FUNCTION(cpu_dispatch)
DEVICE_FUNCTION(cpu_copy)
DEVICE_FUNCTION(cpu_fill)

int32_t comp_vm_custom_call(const char *where, Fiber *fiber, const CustomImport *callee, Register *frame,
                            const int32_t *arguments, const int32_t *results) {
    int64_t words[callee->site.words + 1];
    const int32_t status = call_custom(&callee->site, &fiber->call, words, frame, arguments + 1, results + 1);
    if (!status) return COMP_DONE;
    fail("%sthe custom call '%s' failed ", where, callee->name);
    if (!fiber->call.error) return fail("with the status %d", status);
    fail("on (");
    for (int i = 0; i < callee->site.call.argument_count; i++) {
        const CompTensor *operand = (CompTensor *)words + i;
        fail("%s", i ? ", " : ""), tell_type(operand->dtype, operand->rank, operand->shape, 0);
    }
    return fail("): %s", fiber->call.error);
}

/* The rest are only called to fail. In a `message`, {0} stands for the first of the `values`. */
int32_t comp_vm_report(const char *where, const char *message, const int64_t *values, int64_t count) {
    fail("%s", where);
    while (*message) {
        unsigned position;
        int length = 0;
        if (sscanf(message, "{%9u}%n", &position, &length) == 1 && length && position < count) fail("%lld", (long long)values[position]);
        else fail("%.*s", length = 1 + strcspn(message + 1, "{"), message);
        message += length;
    }
    return COMP_FAILED;
}

int32_t comp_vm_bad_size(const char *where, int64_t a, int64_t sign, int64_t b) {
    return fail("%sthe size %lld %c %lld %s", where, (long long)a, (int)sign, (long long)b,
                a < 0 || b < 0 ? "has a negative extent" : "overflows");
}
