# The arguments and results of functions and custom calls, as C sees their types.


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
    if type(value) is not ndarray or array.dtype != port.dtype or array.rank != port.rank:
        return False
    return admits(port, array.shape) and array.flags & port.flags == port.flags
