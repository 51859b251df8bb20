# The table of functions that jaxlib is given. Each is in C here, or in Python, or else is a question for a handle.

cdef extern from *:
    """
    static void *(*dispatch_slot)(int slot, void *args);
    #define SIXTEEN(X, high) X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
                             X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
    #define EACH_SLOT(X) SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) \
                         SIXTEEN(X, 0x4) SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) \
                         SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) SIXTEEN(X, 0xa) SIXTEEN(X, 0xb)
    #define DEFINE_ENTRY(slot) static void *entry_##slot(void *args) { return dispatch_slot(slot, args); }
    #define LIST_ENTRY(slot) (void *)entry_##slot,
    EACH_SLOT(DEFINE_ENTRY)
    static void *slot_entries[] = {EACH_SLOT(LIST_ENTRY)};
    """
    void *(*dispatch_slot)(int slot, void *args) noexcept nogil
    void *slot_entries[SLOTS]

IN_C = {
    "Error_Destroy": <size_t>&error_destroy,
    "Error_Message": <size_t>&error_message,
    "Error_GetCode": <size_t>&error_code,
    "Error_ForEachPayload": <size_t>&succeed,
    "Plugin_Initialize": <size_t>&succeed,
    "Event_Destroy": <size_t>&succeed,
    "Event_IsReady": <size_t>&event_is_ready,
    "Event_Error": <size_t>&succeed,
    "Event_Await": <size_t>&succeed,
    "Event_OnReady": <size_t>&event_on_ready,
    "Client_Destroy": <size_t>&succeed,  # Its buffers may outlive it.
    "Client_BufferFromHostBuffer": <size_t>&buffer_from_host,
    "Client_CreateViewOfDeviceBuffer": <size_t>&buffer_from_dlpack,
    "Client_CreateUninitializedBuffer": <size_t>&buffer_uninitialized,
    "Executable_Destroy": <size_t>&handle_destroy,
    "LoadedExecutable_Destroy": <size_t>&handle_destroy,
    "LoadedExecutable_Delete": <size_t>&succeed,
    "LoadedExecutable_Execute": <size_t>&execute,
    "ExecuteContext_Create": <size_t>&context_create,
    "ExecuteContext_Destroy": <size_t>&succeed,
    "FFI_UserData_Add": <size_t>&context_add,
    "Buffer_Destroy": <size_t>&buffer_destroy,
    "Buffer_Delete": <size_t>&buffer_delete,
    "Buffer_IsDeleted": <size_t>&buffer_is_deleted,
    "Buffer_ElementType": <size_t>&buffer_type,
    "Buffer_Dimensions": <size_t>&buffer_shape,
    "Buffer_UnpaddedDimensions": <size_t>&buffer_shape,
    "Buffer_DynamicDimensionIndices": <size_t>&buffer_dynamic_axes,
    "Buffer_OnDeviceSizeInBytes": <size_t>&buffer_size,
    "Buffer_Device": <size_t>&buffer_device,
    "Buffer_Memory": <size_t>&buffer_memory,
    "Buffer_IsOnCpu": <size_t>&buffer_is_on_cpu,
    "Buffer_ReadyEvent": <size_t>&buffer_ready_event,
    "Buffer_UnsafePointer": <size_t>&buffer_data,
    "Buffer_OpaqueDeviceMemoryDataPointer": <size_t>&buffer_data,
    "Buffer_IncreaseExternalReferenceCount": <size_t>&buffer_lend,
    "Buffer_DecreaseExternalReferenceCount": <size_t>&buffer_take_back,
    "Buffer_ToHostBuffer": <size_t>&buffer_to_host,
    "Buffer_CopyToMemory": <size_t>&buffer_copy,
    "Layouts_MemoryLayout_Destroy": <size_t>&succeed,
    "Layouts_MemoryLayout_Serialize": <size_t>&layout_text,
    "Layouts_Client_GetDefaultLayout": <size_t>&default_layout,
    "Layouts_Buffer_MemoryLayout": <size_t>&buffer_layout,
}

cdef struct Slot:
    PyObject *function
    bint asks_a_handle
    char *refusal

cdef Slot[SLOTS] slots


cdef void *dispatch(int number, void *args) noexcept nogil:
    cdef Slot *slot = &slots[number]
    cdef Question *question = <Question *>args
    cdef Answer *answer = &(<Subject *>question.subject).answers[number] if slot.asks_a_handle else NULL
    if slot.function:
        return call_python(slot.function, args)
    if not answer or not answer.words:
        return new_error(UNIMPLEMENTED, slot.refusal)
    # A caller that is older than the interface here has less room.
    memcpy(question.answer, answer.words, min(answer.count * sizeof(size_t), question.struct_size - 3 * sizeof(size_t)))


cdef Error *call_python(PyObject *function, void *args) noexcept with gil:
    try:
        release_waiting()
        (<object>function)(<size_t>args)
    except BaseException as exception:
        return error_for(exception)


dispatch_slot = dispatch


def entry(str name, function, bint asks_a_handle):
    """The address of the function of this name. A `function` in Python gets the address of its arguments."""
    if name in IN_C:
        return IN_C[name]
    if name not in slot_named:
        if len(slot_named) == SLOTS:
            raise OverflowError("the table of functions is full")
        refusal = f"comp has no PJRT_{name}".encode()
        slot = &slots[<int>slot_named.setdefault(name, len(slot_named))]
        slot.asks_a_handle, slot.refusal = asks_a_handle, strdup(refusal)
        if function:
            Py_INCREF(function)
            slot.function = <PyObject *>function
    return <size_t>slot_entries[<int>slot_named[name]]


def api_capsule(Words api):
    Py_INCREF(api)
    return PyCapsule_New(api.words, b"pjrt_c_api", NULL)
