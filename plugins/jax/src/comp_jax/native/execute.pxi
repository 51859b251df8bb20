# Running an executable: buffers to arrays, one call, and arrays to buffers.

from comp_jax.calls.current import callbacks as current_callbacks

cdef extern from *:
    "static _Thread_local void *thread_context;"
    void *thread_context

cdef enum:
    BORROWED  # the program only reads this argument
    DONATED   # it may overwrite it, and the caller gives it up
    SPARED    # it would overwrite it, but the caller keeps it after all

# What jaxlib puts in the context of an execution. It puts nothing else there.
cdef struct Callbacks:
    PyObject **functions
    uint32_t count


cdef class Executable(Handle):
    """`run` is a compiled function. With several devices, it takes and gives a list with a tuple of arrays for each.

    `types` has each result's element type, and `memories` a list for each device of where the results go.
    """

    cdef object run
    cdef bytes donated, types
    cdef list memories

    def __init__(self, run, donated, types, list memories not None):
        self.run, self.donated, self.types, self.memories = run, bytes(donated), bytes(types), memories

    cdef list call(self, PJRT_LoadedExecutable_Execute_Args *args):
        cdef size_t i
        cdef PJRT_ExecuteOptions *options = args.options
        if args.num_devices != <size_t>len(self.memories) or args.num_args != <size_t>len(self.donated):
            raise ValueError(f"it takes {len(self.donated)} arguments on each of {len(self.memories)} devices")
        uses = self.donated
        if options.num_non_donatable_input_indices and DONATED in uses:
            kept = {options.non_donatable_input_indices[i] for i in range(options.num_non_donatable_input_indices)}
            uses = bytes([SPARED if use and position in kept else use for position, use in enumerate(uses)])
        arguments = [take_arguments(<Buffer **>args.argument_lists[i], uses) for i in range(args.num_devices)]
        if args.num_devices > 1:
            return self.run(arguments)
        results = PyObject_CallObject(self.run, arguments[0])
        return [results if type(results) is tuple else (results,)]

    cdef list call_with_callbacks(self, PJRT_LoadedExecutable_Execute_Args *args, Callbacks *given):
        cdef uint32_t i
        token = current_callbacks.set([<object>given.functions[i] for i in range(given.count)])
        try:
            return self.call(args)
        finally:
            current_callbacks.reset(token)

    cdef int give_results(self, PJRT_LoadedExecutable_Execute_Args *args, list results) except -1:
        cdef const char *types = self.types
        cdef size_t device, i
        for device in range(args.num_devices):
            arrays, memories = <tuple?>results[device], <list>self.memories[device]
            for i in range(<size_t>len(memories)):
                args.output_lists[device][i] = new_buffer(arrays[i], types[i], <Memory>memories[i])
            if args.device_complete_events:
                args.device_complete_events[device] = &ready
        return 0


cdef tuple take_arguments(Buffer **buffers, bytes uses):
    cdef const char *use = uses
    cdef Py_ssize_t i
    cdef list arrays = [array_of(buffers[i]) for i in range(len(uses))]
    for i in range(len(uses)):
        # The VM overwrites only a writable array. One is free if nothing but its buffer and this list holds it.
        if use[i] == SPARED or (use[i] == DONATED and references(<PyObject *>arrays[i]) > 2):
            arrays[i] = read_only(arrays[i])
        if use[i] == DONATED and not (lent and <size_t>buffers[i] in lent):
            delete(buffers[i])
    return tuple(arrays)


cdef Error *execute(PJRT_LoadedExecutable_Execute_Args *args) noexcept with gil:
    cdef Executable executable = <Executable>handle_at(args.executable)
    cdef Callbacks **context = <Callbacks **>args.options.context
    try:
        release_waiting()
        if context and context[0] and context[0].count:
            executable.give_results(args, executable.call_with_callbacks(args, context[0]))
        else:
            executable.give_results(args, executable.call(args))
    except Exception as exception:
        return error_for(exception)
    except BaseException as exception:
        # An error would reach the caller ahead of the interrupt, so the call succeeds, with results that nobody sees.
        executable.give_results(args, executable.blank_results())
        raise_on_return(exception)


cdef Error *context_create(Question *args) noexcept nogil:
    """jaxlib makes one for every execution, on the thread that then starts it, and `execute` reads it at once."""
    global thread_context
    thread_context, args.subject = NULL, &thread_context


cdef Error *context_add(PJRT_FFI_UserData_Add_Args *args) noexcept nogil:
    (<void **>args.context)[0] = args.user_data.data
