# The pool of memory and the registers, which c/ defines, with Python's objects as owners.

cdef extern from "c/registers.h" nogil:
    ctypedef enum Kind:
        POOLED, DONATED, MEMREF, READ_ONLY
    enum:
        ALWAYS_KEPT_BYTES, DYNAMIC
    ctypedef struct Owner:
        int64_t count
        char *start
        int64_t size
        Kind kind
        PyObject *object
        PyObject *dtype
        int rank
    ctypedef struct Register:
        int64_t value
        Owner *owner
    ctypedef struct Port:
        PyObject *dtype
        int64_t itemsize
        int rank
        Py_ssize_t *shape
        Py_ssize_t *bounds
        bint is_scalar
        Kind kind
        int flags
    const int64_t live_bytes "heap.live_bytes", peak_bytes "heap.peak_bytes", kept_bytes "heap.kept_bytes"

    void open_heap(int64_t group_bytes, void (*drop_object)(void *) noexcept nogil)
    void shrink_heap(int64_t keep)
    Owner *new_owner(Kind kind, char *start, int64_t size)
    Owner *allocate(int64_t size)
    Py_ssize_t *extents_of(Owner *owner)
    void retain(Owner *owner)
    void release(Owner *owner)
    bint is_exclusive(Owner *owner)
    bint may_take_over(Owner *owner, int64_t size)
    int64_t signed_bits(uint64_t value, int bits)
    void put(Register *target, int64_t value, Owner *owner)
    void assign(Register *target, Register *source)
    void clear(Register *registers, int64_t count)
    bint spans(Register *ref, int64_t offset, int64_t size)
    int64_t bytes_of(Port *port, Py_ssize_t *shape)
    bint admits(Port *port, Py_ssize_t *shape)


cdef void drop_object(void *held) noexcept with gil:
    Py_DECREF(<object>held)


open_heap(group_limits()["bytes"], drop_object)


def memory_in_use():
    """Bytes that calls, results and programs hold now; the most since `reset_peak`; and bytes waiting in the pool."""
    return live_bytes, peak_bytes, kept_bytes


def reset_peak():
    shrink_heap(INT64_MAX)
