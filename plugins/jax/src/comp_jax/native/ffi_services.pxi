# What another library's handler may ask of the runtime that calls it: an XLA_FFI_Api.

from posix.unistd cimport usleep

cdef extern from "native/comp_native.h" nogil:
    ctypedef struct CompTensor:
        void *data
        const int64_t *shape
        int32_t rank, element_bytes
    ctypedef struct CompCustomCall:
        const CompTensor *arguments
        const CompTensor *results
        int32_t argument_count, result_count
        void *state
        void *(*scratch)(const CompCustomCall *, int64_t) noexcept nogil
    int32_t comp_fail(const CompCustomCall *, const char *why)
    int64_t comp_elements(const CompTensor *)
    int COMP_FAILED

cdef extern from *:
    """
    #define load_flag(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
    #define set_flag(place) __atomic_store_n(place, 1, __ATOMIC_RELEASE)
    #define count_up(place) __atomic_add_fetch(place, 1, __ATOMIC_RELAXED)
    """
    bint load_flag(int *place) noexcept nogil
    void set_flag(int *place) noexcept nogil
    int64_t count_up(int64_t *place) noexcept nogil

cdef struct State:
    void *object
    int64_t type

# One run of a handler through its stages. Each stage may leave a state for the later ones.
cdef struct Invocation:
    const CompCustomCall *call  # NULL while the handler is instantiated
    State states[STAGES]

cdef struct Future:
    int is_ready
    Error *error

cdef int64_t runs = 0


cdef Error *ffi_error_create(XLA_FFI_Error_Create_Args *args) noexcept nogil:
    return new_error(args.errc, args.message)


cdef Error *ffi_error_details(Question *args) noexcept nogil:
    args.answer[0] = <size_t>(<Error *>args.subject).message
    if args.struct_size > 4 * sizeof(size_t):
        args.answer[1] = (<Error *>args.subject).code


cdef Error *ffi_refuse(Question *args) noexcept nogil:
    return new_error(UNIMPLEMENTED, b"comp gives a handler no stream, user data, options or registry")


cdef Error *ffi_state_set(XLA_FFI_State_Set_Args *args) noexcept nogil:
    (<Invocation *>args.ctx).states[args.stage % STAGES] = State(args.state, args.type_id[0])


cdef Error *ffi_state_get(XLA_FFI_State_Set_Args *args) noexcept nogil:
    cdef State state = (<Invocation *>args.ctx).states[args.stage % STAGES]
    if not state.object or state.type != args.type_id[0]:
        return new_error(UNIMPLEMENTED, b"that stage left no state of this type")
    args.state = state.object


cdef Error *ffi_allocate(Question *args) noexcept nogil:
    """It is given a size and an alignment. The memory lasts until the call returns."""
    cdef const CompCustomCall *call = (<Invocation *>args.subject).call
    cdef size_t alignment = args.answer[1] or 1
    cdef size_t start = <size_t>call.scratch(call, args.answer[0] + alignment) if call else 0
    args.answer[2] = (start + alignment - 1) // alignment * alignment
    return NULL if start else &no_memory


cdef Error *ffi_schedule(Question *args) noexcept nogil:
    """A task runs at once, since a handler's pool is the thread that called it."""
    (<void (*)(size_t) noexcept nogil>args.answer[0])(args.answer[1])


cdef Error *ffi_count_threads(Question *args) noexcept nogil:
    (<int64_t *>args.answer[0])[0] = 1


cdef Error *ffi_future_create(Question *args) noexcept nogil:
    args.subject = calloc(1, sizeof(Future))
    return NULL if args.subject else &no_memory


cdef Error *ffi_future_succeed(Question *args) noexcept nogil:
    set_flag(&(<Future *>args.subject).is_ready)


cdef Error *ffi_future_fail(Question *args) noexcept nogil:
    (<Future *>args.subject).error = <Error *>args.answer[0]
    set_flag(&(<Future *>args.subject).is_ready)


cdef Error *wait_for(Future *future) noexcept nogil:
    while not load_flag(&future.is_ready):
        usleep(20)
    cdef Error *error = future.error
    free(future)
    return error


cdef Error *ffi_run_id(Question *args) noexcept nogil:
    args.answer[0] = count_up(&runs)


cdef Error *ffi_answer_zero(Question *args) noexcept nogil:
    args.answer[0] = 0


FFI_FUNCTIONS = {
    "Error_Create": <size_t>&ffi_error_create,
    "Error_GetMessage": <size_t>&ffi_error_details,
    "Error_Destroy": <size_t>&error_destroy,
    "Handler_Register": <size_t>&ffi_refuse,
    "Stream_Get": <size_t>&ffi_refuse,
    "Type_Register": <size_t>&ffi_refuse,
    "ExecutionContext_Get": <size_t>&ffi_refuse,
    "State_Set": <size_t>&ffi_state_set,
    "State_Get": <size_t>&ffi_state_get,
    "DeviceMemory_Allocate": <size_t>&ffi_allocate,
    "DeviceMemory_Free": <size_t>&succeed,
    "ThreadPool_Schedule": <size_t>&ffi_schedule,
    "ThreadPool_NumThreads": <size_t>&ffi_count_threads,
    "Future_Create": <size_t>&ffi_future_create,
    "Future_SetAvailable": <size_t>&ffi_future_succeed,
    "Future_SetError": <size_t>&ffi_future_fail,
    "RunId_Get": <size_t>&ffi_run_id,
    "DeviceOrdinal_Get": <size_t>&ffi_answer_zero,
}
# A handler that was built for a later version may call functions past the end.
cdef Words ffi_api = Words(
    (6 + len(FFI_FUNCTIONS)) * sizeof(size_t), 0, *ffi_version.items, 0,
    *FFI_FUNCTIONS.values(), *[<size_t>&ffi_refuse] * 16,
)
