# PJRT_Buffer: a dense NumPy array, with all that jaxlib asks about it kept in C.

cdef struct Buffer:
    PyObject *array  # NULL once it is deleted
    char *data
    size_t size
    Subject *memory
    Subject *device
    int type
    int rank
    int64_t[1] shape  # and the other extents after it

cdef enum:
    SMALL_BYTES = 4096

cdef int TOKEN = elements.PJRT_TOKEN
cdef list dtypes = elements.PJRT_DTYPES
cdef size_t[64] element_bytes
for code, dtype in enumerate(dtypes):
    element_bytes[<int>code] = 0 if dtype is None else dtype.itemsize

# For each buffer's address, its array once for every view that NumPy or DLPack has of it.
cdef dict lent = {}

ROW_MAJOR = [b"{%s}" % ",".join(map(str, range(rank)[::-1])).encode() for rank in range(MAX_RANK + 1)]
"""Each rank's layout, which is its own text."""
cdef Words row_major = Words(*ROW_MAJOR)
cdef size_t *layouts = row_major.words


cdef Buffer *new_buffer(object array, int type, Memory memory) except NULL:
    cdef ArrayFields *dense = fields(array)
    cdef Buffer *buffer = <Buffer *>malloc(sizeof(Buffer) + dense.rank * sizeof(int64_t))
    cdef int i
    if not buffer:
        raise MemoryError
    Py_INCREF(array)
    buffer.array, buffer.data, buffer.size = <PyObject *>array, dense.data, element_bytes[type]
    buffer.memory, buffer.device = &memory.subject, memory.device
    buffer.type, buffer.rank = type, 0 if type == TOKEN else dense.rank
    for i in range(dense.rank):
        buffer.shape[i] = dense.shape[i]
        buffer.size *= dense.shape[i]
    return buffer


cdef inline object array_of(Buffer *buffer):
    cdef PyObject *array = buffer.array
    if not array:
        raise failures.Deleted()
    return <object>array


cdef inline void delete(Buffer *buffer) noexcept nogil:
    cdef PyObject *array = <PyObject *>swap_pointer(&buffer.array, NULL)
    if buffer.size < SMALL_BYTES:
        release_later(array)
    else:
        release_soon(array)


cdef inline Buffer *asked(Question *args) noexcept nogil:
    return <Buffer *>args.subject


cdef Error *buffer_destroy(Question *args) noexcept nogil:
    if args.subject:
        delete(asked(args))
        free(args.subject)


cdef Error *buffer_delete(Question *args) noexcept nogil:
    delete(asked(args))


cdef Error *buffer_is_deleted(Question *args) noexcept nogil:
    args.answer[0] = asked(args).array == NULL


cdef Error *buffer_type(Question *args) noexcept nogil:
    args.answer[0] = asked(args).type


cdef Error *buffer_shape(Question *args) noexcept nogil:
    args.answer[0], args.answer[1] = <size_t>&asked(args).shape[0], asked(args).rank


cdef Error *buffer_dynamic_axes(Question *args) noexcept nogil:
    args.answer[0] = args.answer[1] = 0


cdef Error *buffer_layout(Question *args) noexcept nogil:
    args.answer[0] = layouts[asked(args).rank]


cdef Error *buffer_size(Question *args) noexcept nogil:
    args.answer[0] = asked(args).size


cdef Error *buffer_data(Question *args) noexcept nogil:
    args.answer[0] = <size_t>asked(args).data


cdef Error *buffer_device(Question *args) noexcept nogil:
    args.answer[0] = <size_t>asked(args).device


cdef Error *buffer_memory(Question *args) noexcept nogil:
    args.answer[0] = <size_t>asked(args).memory


cdef Error *buffer_is_on_cpu(Question *args) noexcept nogil:
    args.answer[0] = True


cdef Error *buffer_ready_event(Question *args) noexcept nogil:
    args.answer[0] = <size_t>&ready


cdef Error *buffer_lend(Question *args) noexcept with gil:
    try:
        lent.setdefault(<size_t>args.subject, []).append(array_of(asked(args)))
    except BaseException as exception:
        return error_for(exception)


cdef Error *buffer_take_back(Question *args) noexcept nogil:
    """If the array was deleted while DLPack had it, jaxlib reads this address from freed memory: it is only a key."""
    if Py_IsInitialized():
        with gil:
            address = <size_t>args.subject
            if len(lent.get(address, ())) > 1:
                lent[address].pop()
            else:
                lent.pop(address, None)


cdef Error *default_layout(Question *args) noexcept nogil:
    """It is given an element type, extents and a rank."""
    if args.answer[2] > MAX_RANK:
        return new_error(UNIMPLEMENTED, b"an array may have 64 dimensions at most")
    args.answer[3] = layouts[args.answer[2]]


cdef Error *layout_text(Question *args) noexcept nogil:
    args.answer[0], args.answer[1] = <size_t>args.subject, strlen(<char *>args.subject)
    args.answer[2], args.answer[3] = 0, <size_t>&release_nothing
