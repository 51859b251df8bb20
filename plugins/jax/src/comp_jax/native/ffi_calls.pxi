# Calling another library's handler, as a custom call of comp's that needs no Python.

from comp.errors import Error as CompError

cdef extern from *:
    """
    #include <stdio.h>
    static const char *kept_for_thread(const char *message) {
        static _Thread_local char kept[4096];
        snprintf(kept, sizeof kept, "%s", message);
        return kept;
    }
    """
    const char *kept_for_thread(const char *message) noexcept nogil

cdef struct Site:
    Handler handlers[STAGES]
    XLA_FFI_CallFrame frame  # whose buffers have no data
    size_t *aliases          # pairs of an argument and the result that starts as its copy
    size_t alias_count
    State state

cdef Invocation unstarted  # all zeros

# The address of the function that deletes a state, by the number of its type.
STATE_DELETERS = {}


cdef class HandlerSite:
    """One place that calls `handlers`, by stage. The other arguments are `Words`, laid out as in a call frame."""

    cdef Site site
    cdef tuple kept

    def __init__(self, handlers, Words arguments, Words results, Words attributes, Words aliases):
        cdef Invocation invocation = unstarted
        cdef XLA_FFI_CallFrame *frame = &self.site.frame
        self.kept = (arguments, results, attributes, aliases)
        for stage, address in enumerate(handlers):
            self.site.handlers[<int>stage] = <Handler><size_t>address
        frame.struct_size, frame.api = sizeof(XLA_FFI_CallFrame) - sizeof(void *), <XLA_FFI_Api *>ffi_api.words
        frame.args, frame.rets = (<XLA_FFI_Args *>arguments.words)[0], (<XLA_FFI_Args *>results.words)[0]
        frame.attrs = (<XLA_FFI_Attrs *>attributes.words)[0]
        self.site.aliases, self.site.alias_count = aliases.words, aliases.count // 2
        cdef Error *error = run_stage(&self.site, frame[0], &invocation, INSTANTIATE)
        self.site.state = invocation.states[<int>INSTANTIATE]
        if error:
            message = error.message.decode(errors="replace")
            free_error(error)
            raise CompError(message)

    def __dealloc__(self):
        delete_state(self.site.state)

    @property
    def state(self):
        """What `CALL_HANDLER` needs as the state of its custom call."""
        return np.uintp(<size_t>&self.site).tobytes()


cdef void delete_state(State state) noexcept with gil:
    cdef size_t deleter = STATE_DELETERS.get(state.type, 0) if state.object != NULL and STATE_DELETERS else 0
    if deleter:
        (<void (*)(void *) noexcept nogil>deleter)(state.object)


cdef Error *run_stage(Site *site, XLA_FFI_CallFrame frame, Invocation *invocation, int stage) noexcept nogil:
    frame.ctx, frame.stage = invocation, stage
    cdef Error *error = site.handlers[stage](&frame) if site.handlers[stage] else NULL
    return wait_for(<Future *>frame.future) if frame.future and not error else error


cdef bint fill(XLA_FFI_Args *args, const CompTensor *tensors, const CompCustomCall *call) noexcept nogil:
    """Give `args` buffers of its own, which point at the tensors."""
    cdef int64_t i
    cdef XLA_FFI_Buffer **pointers = <XLA_FFI_Buffer **>call.scratch(call, args.size * (8 + sizeof(XLA_FFI_Buffer)))
    if not pointers:
        return False
    for i in range(args.size):
        pointers[i] = <XLA_FFI_Buffer *>(pointers + args.size) + i
        pointers[i][0] = args.args[i][0]
        pointers[i].data = tensors[i].data
    args.args = pointers
    return True


cdef int32_t call_handler(const CompCustomCall *call) noexcept nogil:
    cdef Site *site = (<Site **>call.state)[0]
    cdef XLA_FFI_CallFrame frame = site.frame
    cdef Invocation invocation = unstarted
    cdef const CompTensor *result
    cdef Error *error = NULL
    cdef size_t i
    cdef int stage
    if not fill(&frame.args, call.arguments, call) or not fill(&frame.rets, call.results, call):
        return COMP_FAILED
    for i in range(site.alias_count):
        result = &call.results[site.aliases[2 * i + 1]]
        memcpy(result.data, call.arguments[site.aliases[2 * i]].data, comp_elements(result) * result.element_bytes)
        frame.args.args[site.aliases[2 * i]].data = result.data
    invocation.call, invocation.states[<int>INSTANTIATE] = call, site.state
    for stage in range(PREPARE, STAGES):
        error = error if error else run_stage(site, frame, &invocation, stage)
    for stage in range(PREPARE, STAGES):
        if invocation.states[stage].object:
            delete_state(invocation.states[stage])
    if not error:
        return 0
    cdef const char *why = kept_for_thread(error.message)
    free_error(error)
    return comp_fail(call, why)


CALL_HANDLER = <size_t>&call_handler
