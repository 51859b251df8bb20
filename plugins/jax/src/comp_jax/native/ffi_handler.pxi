# The other direction, for `comp_jax.jit`: a handler through which XLA calls a function that comp has compiled.

# XLA asks a handler for its version by calling it with this extension.
cdef struct VersionQuestion:
    size_t struct_size
    int type
    void *next
    size_t *metadata

cdef list ffi_dtypes = elements.FFI_DTYPES
cdef int FFI_TOKEN = elements.FFI_TOKEN

GUESTS = {}
"""A weak reference to each function that XLA may call, by the number that is the call's one attribute."""


cdef inline object view_of_buffer(XLA_FFI_Buffer *buffer):
    if buffer.dtype == FFI_TOKEN:
        return elements.TOKEN
    return array_at(buffer.data, ffi_dtypes[buffer.dtype], buffer.rank, buffer.dims, NULL, READ_ONLY)


cdef void *run_guest(XLA_FFI_CallFrame *frame) noexcept with gil:
    cdef XLA_FFI_Error_Create_Args failure
    cdef XLA_FFI_Buffer *target
    cdef int64_t i
    try:
        guest = GUESTS[(<int64_t *>(<XLA_FFI_Scalar *>frame.attrs.attrs[0]).value)[0]]()
        results = guest.run(*[view_of_buffer(frame.args.args[i]) for i in range(frame.args.size)])
        for i in range(frame.rets.size):
            result, target = (<tuple>results)[i] if type(results) is tuple else results, frame.rets.args[i]
            if target.dtype != FFI_TOKEN:
                memcpy(target.data, fields(result).data, result.nbytes)
        return NULL
    except BaseException as exception:
        code, message = failures.status_of(exception)
        if raise_on_return(exception):
            return NULL
        failure = XLA_FFI_Error_Create_Args(sizeof(failure) - sizeof(int), NULL, message, code)
        return frame.api.XLA_FFI_Error_Create(&failure)


cdef size_t *version_words = ffi_version.words


cdef void *guest_handler(XLA_FFI_CallFrame *frame) noexcept nogil:
    cdef VersionQuestion *question = <VersionQuestion *>frame.extension_start
    if not question or question.type != 1:
        return run_guest(frame)
    memcpy(question.metadata + 1, version_words, 3 * sizeof(size_t))
    return NULL


GUEST_HANDLER = PyCapsule_New(<void *>&guest_handler, NULL, NULL)
