# PJRT_Error. jaxlib aborts the process if a question about an error fails, so none of these can.

cdef extern from *:
    int PyThreadState_SetAsyncExc(unsigned long thread, PyObject *kind)
    unsigned long PyThread_get_thread_ident()

cdef enum:
    RESOURCE_EXHAUSTED = 8
    UNIMPLEMENTED = 12

cdef struct Error:
    void *vtable
    int code
    char *message


cdef void free_error(Error *error) noexcept nogil:
    if error and error != &no_memory:
        free(error.message)
        free(error)


cdef void get_message(Error *error, const char **message, size_t *size) noexcept nogil:
    message[0], size[0] = error.message, strlen(error.message)


cdef int get_code(Error *error) noexcept nogil:
    return error.code


# Newer callers use an error's own table in place of the functions below. The last entry visits its payloads.
cdef Words error_table = Words(
    7 * sizeof(size_t), 0, sizeof(Error), <size_t>&free_error, <size_t>&get_message, <size_t>&get_code, RELEASE_NOTHING
)
cdef Error no_memory = Error(error_table.words, RESOURCE_EXHAUSTED, b"out of memory")


cdef Error *new_error(int code, const char *message) noexcept nogil:
    cdef Error *error = <Error *>malloc(sizeof(Error))
    cdef char *copy = strdup(message) if error else NULL
    if not copy:
        free(error)
        return &no_memory
    error[0] = Error(no_memory.vtable, code, copy)
    return error


cdef Error *error_for(object exception) noexcept:
    code, message = failures.status_of(exception)
    cdef Error *error = new_error(code, message)
    raise_on_return(exception)
    return error


cdef bint raise_on_return(object exception) noexcept:
    """jaxlib knows nothing of Ctrl-C or `sys.exit`. So Python raises those again, as soon as it is back in control."""
    if isinstance(exception, Exception):
        return False
    kind = type(exception)
    PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), <PyObject *>kind)
    return True


cdef Error *error_destroy(Question *args) noexcept nogil:
    free_error(<Error *>args.subject)


cdef Error *error_message(Question *args) noexcept nogil:
    get_message(<Error *>args.subject, <const char **>&args.answer[0], &args.answer[1])


cdef Error *error_code(Question *args) noexcept nogil:
    args.answer[0] = (<Error *>args.subject).code


cdef Error *succeed(Question *args) noexcept nogil:
    return NULL
