/* What a program's registers hold, and the arguments and results of functions and custom calls that fill them. */
#pragma once
#include "memory.h"

/* An integer, or a ref: an address and a count on the owner of that address. */
typedef struct {
    int64_t value;
    Owner *owner;
} Register;

/* Registers hold integers sign-extended. */
static inline int64_t signed_bits(uint64_t value, int bits) { return (int64_t)(value << (64 - bits)) >> (64 - bits); }

/* Overwrites a register, taking over one count of `owner`. */
static inline void put(Register *target, int64_t value, Owner *owner) {
    Owner *old = target->owner;
    *target = (Register){value, owner};
    release(old);
}

static inline void assign(Register *target, const Register *source) {
    retain(source->owner);
    put(target, source->value, source->owner);
}

static inline void clear(Register *registers, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (registers[i].owner) put(&registers[i], 0, NULL);
}

/* Whether the `size` bytes at `offset` from a ref lie inside its owner. */
static inline int spans(const Register *ref, int64_t offset, int64_t size) {
    if (!ref->owner || !ref->owner->start) return 0;
    const uint64_t first = (uint64_t)ref->value + offset - (uint64_t)ref->owner->start, all = ref->owner->size;
    return first <= all && (uint64_t)size <= all - first;
}

/* Whether a result may keep the memory that it lies in. A small part of a large block would keep all of it alive. */
static inline int may_take_over(const Owner *owner, int64_t size) { return is_exclusive(owner) && 2 * size + ALIGNMENT >= owner->size; }

enum { DYNAMIC = -1 };

/* A `signature.Slot`. */
typedef struct {
    void *dtype; /* Python's, if it is there */
    int64_t itemsize;
    int rank;
    int64_t *shape, *bounds;
    int is_scalar;
    Kind kind;
    int flags; /* that a NumPy array must have as this argument */
} Port;

/* The size of an array of this shape; negative if an extent is, or if it overflows. */
static inline int64_t bytes_of(const Port *port, const int64_t *shape) {
    int64_t size = port->itemsize;
    for (int i = 0; i < port->rank; i++)
        if (shape[i] < 0 || __builtin_mul_overflow(size, shape[i], &size)) return -1;
    return size;
}

static inline int admits(const Port *port, const int64_t *shape) {
    for (int i = 0; i < port->rank; i++)
        if (port->shape[i] != DYNAMIC ? shape[i] != port->shape[i] : shape[i] < 0 || shape[i] > port->bounds[i]) return 0;
    return 1;
}
