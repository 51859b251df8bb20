# Arrays on their way into and out of buffers.

cdef enum:
    MAY_BE_BORROWED = 2  # of the semantics of a host buffer
    # Whoever changes a NumPy array after JAX has borrowed it changes JAX's too. XLA borrows only memory that is aligned
    # so, which NumPy's own seldom is, and programs have come to rely on the copy.
    BORROWED_ALIGNMENT = 64


cdef object view_of(void *data, int type, size_t rank, int64_t *shape, int64_t *strides, int flags):
    if type == TOKEN:
        return elements.TOKEN
    if type >= len(dtypes) or dtypes[type] is None:
        raise NotImplementedError(f"comp has no element type for PJRT's number {type}")
    return array_at(data, dtypes[type], rank, shape, strides, flags)


cdef object view_in_layout(void *data, int type, size_t rank, int64_t *shape, PJRT_Buffer_MemoryLayout *layout,
                           int flags):
    cdef int64_t[MAX_RANK] strides
    cdef int64_t axis, stride = element_bytes[type] if type < len(dtypes) else 0
    if not layout or rank > MAX_RANK or layout.tiled.minor_to_major_size != rank:
        return view_of(data, type, rank, shape, NULL, flags)
    for axis in layout.tiled.minor_to_major[:rank]:
        strides[axis] = stride
        stride *= shape[axis]
    return view_of(data, type, rank, shape, strides, flags)


cdef Memory memory_among(void *memory, void *device):
    return handle_at(memory) if memory else handle_at(device).memories[0]


cdef Error *buffer_from_host(PJRT_Client_BufferFromHostBuffer_Args *args) noexcept with gil:
    try:
        release_waiting()
        strides = args.byte_strides if args.num_byte_strides else NULL
        array = view_of(args.data, args.type, args.num_dims, args.dims, strides, READ_ONLY)
        if (args.host_buffer_semantics == MAY_BE_BORROWED and args.type != TOKEN
                and <size_t>args.data % BORROWED_ALIGNMENT == 0 and fields(array).flags & DENSE == DENSE):
            args.done_with_host_buffer = borrow(array)
        else:
            array, args.done_with_host_buffer = copy_of(array), &ready
        args.buffer = new_buffer(array, args.type, memory_among(args.memory, args.device))
    except BaseException as exception:
        return error_for(exception)


cdef Error *buffer_from_dlpack(PJRT_Client_CreateViewOfDeviceBuffer_Args *args) noexcept with gil:
    cdef Event *ended
    try:
        data = args.device_buffer_ptr
        array = view_in_layout(data, args.element_type, args.num_dims, args.dims, args.layout, READ_ONLY)
        ended = borrow(array)
        dense = array if fields(array).flags & DENSE == DENSE else copy_of(array)
        args.buffer = new_buffer(dense, args.element_type, memory_among(args.memory, args.device))
        ended.callback, ended.argument = args.on_delete_callback, args.on_delete_callback_arg
    except BaseException as exception:
        return error_for(exception)


cdef Error *buffer_uninitialized(PJRT_Client_CreateUninitializedBuffer_Args *args) noexcept with gil:
    try:
        like = view_of(NULL, args.shape_element_type, args.shape_num_dims, args.shape_dims, NULL, READ_ONLY)
        memory = memory_among(args.memory, args.device)
        args.buffer = new_buffer(empty(like.shape, like.dtype), args.shape_element_type, memory)
    except BaseException as exception:
        return error_for(exception)


cdef Error *buffer_to_host(PJRT_Buffer_ToHostBuffer_Args *args) noexcept with gil:
    cdef Buffer *buffer = <Buffer *>args.src
    try:
        if args.dst and args.dst_size < buffer.size:
            raise NotImplementedError("comp does not pack elements that are narrower than a byte")
        if args.dst and buffer.size:
            target = view_in_layout(args.dst, buffer.type, buffer.rank, buffer.shape, args.host_layout, WRITABLE)
            target[...] = array_of(buffer)
        args.dst_size, args.event = buffer.size, &ready
    except BaseException as exception:
        return error_for(exception)


cdef Error *buffer_copy(Question *args) noexcept with gil:
    """It is given a memory, and answers with a buffer."""
    try:
        copy = copy_of(array_of(asked(args)))
        args.answer[1] = <size_t>new_buffer(copy, asked(args).type, handle_at(<void *>args.answer[0]))
    except BaseException as exception:
        return error_for(exception)
