# The arguments and results of functions and custom calls, as C sees their types.

cdef enum:
    DYNAMIC = -1

# A `signature.Slot`, for C.
cdef struct Port:
    PyObject *dtype
    int64_t itemsize
    int rank
    Py_ssize_t *shape
    Py_ssize_t *bounds
    bint is_scalar
    Kind kind
    int flags  # that an argument must have


cdef int describe(Port *port, slot) except -1:
    port.dtype, port.itemsize, port.rank = <PyObject *>slot.dtype, slot.dtype.itemsize, len(slot.shape)
    port.shape = <Py_ssize_t *>zeroed(2 * port.rank, sizeof(Py_ssize_t))
    port.bounds = port.shape + port.rank
    for i, extent in enumerate(slot.shape):
        port.shape[i] = DYNAMIC if extent is None else extent
        port.bounds[i] = INT64_MAX if not slot.bounds or slot.bounds[i] is None else slot.bounds[i]
    port.is_scalar = slot.kind == "scalar"
    port.kind = DONATED if slot.donated else MEMREF if slot.written else READ_ONLY
    port.flags = DENSE if port.kind == READ_ONLY else DENSE | WRITABLE
    return 0


cdef inline bint fits(Port *port, object value) noexcept:
    cdef ArrayFields *array = fields(value)
    cdef int i
    if type(value) is not ndarray or array.dtype != port.dtype or array.rank != port.rank:
        return False
    for i in range(port.rank):
        if array.shape[i] != port.shape[i] and (port.shape[i] != DYNAMIC or array.shape[i] > port.bounds[i]):
            return False
    return array.flags & port.flags == port.flags


cdef inline int64_t bytes_of(Port *port, Py_ssize_t *shape) noexcept nogil:
    """The size of an array of this shape; negative if an extent is, or if it overflows."""
    cdef int64_t size = port.itemsize
    cdef int i
    for i in range(port.rank):
        if shape[i] < 0 or __builtin_mul_overflow(size, shape[i], &size):
            return -1
    return size
