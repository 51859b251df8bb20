# A verified image, laid out for the interpreter: its routines, globals and imports.

from cpython.bytes cimport PyBytes_AS_STRING

import weakref
from functools import partial

ctypedef int32_t (*NativeFunction)(void *, CompCall *, const int64_t *, int64_t, int64_t *) noexcept nogil

cdef struct Routine:
    int32_t entry
    int32_t registers
    Register *frame  # a new frame's contents: zeros, and the constants

cdef struct Import:
    NativeFunction function  # NULL for a Python import
    void *state
    CustomSite *custom       # NULL unless it is a native custom call
    int64_t calls, nanoseconds  # while the module is timed


cdef void *zeroed(size_t count, size_t size) except NULL:
    cdef void *memory = calloc(count + 1, size)
    if not memory:
        raise MemoryError
    return memory


cdef object read_register(Register *register, Py_UCS4 kind):
    return object_of(register) if kind == "r" else register.value


cdef int write_register(Register *register, Py_UCS4 kind, object value) except -1:
    if kind == "r":
        return put_object(register, value, READ_ONLY)
    register.value = <uint64_t>(int(value) & 0xFFFFFFFFFFFFFFFF)
    return 0


def _call_back(module, routine, *values):
    """`module` is a weak reference, since the module holds this callable."""
    return module().call_routine(routine, *values)


cdef class Module:
    """`imports` has a `Native`, a `NativeSite` or a callable for each import of the image. `modules` is only kept alive."""

    cdef const int32_t *code
    cdef Routine *routines
    cdef Import *imports
    cdef Register *globals
    cdef int routine_count, global_count, widest_import
    cdef bint is_timed
    cdef int64_t timed_nanoseconds
    cdef list python_imports
    cdef object image, bytecode, modules, __weakref__

    def __init__(self, image, imports, modules):
        pool_size()
        self.image, self.modules = image, modules
        self.bytecode = image.code.tobytes()
        self.code = <const int32_t *>PyBytes_AS_STRING(self.bytecode)

        self.routines = <Routine *>zeroed(len(image.routines), sizeof(Routine))
        self.routine_count = len(image.routines)
        for i, routine in enumerate(image.routines):
            frame = <Register *>zeroed(routine.registers, sizeof(Register))
            self.routines[i] = Routine(routine.entry, routine.registers, frame)
            for register, value in routine.constants:
                frame[<int>register].value = value

        self.globals = <Register *>zeroed(len(image.globals), sizeof(Register))
        self.global_count = len(image.globals)
        for i, slot in enumerate(image.globals):
            if slot.value is not None:
                put_object(&self.globals[i], slot.value, READ_ONLY)
            elif slot.routine is not None:
                put_object(&self.globals[i], partial(_call_back, weakref.ref(self), slot.routine), READ_ONLY)

        self.imports = <Import *>zeroed(len(imports), sizeof(Import))
        self.python_imports = []
        for i, (declared, function) in enumerate(zip(image.imports, imports)):
            foreign = declared.signature is not None
            self.python_imports.append((function, declared.arguments, declared.results, foreign))
            if isinstance(function, NativeSite):
                self.imports[i].custom = &(<NativeSite>function).site
                self.widest_import = max(self.widest_import, self.imports[i].custom.words)
            elif not callable(function):
                self.imports[i].function = <NativeFunction>PyCapsule_GetPointer(function.capsule, "comp.vm.native")
                self.imports[i].state = <void *><size_t>function.state
                self.widest_import = max(self.widest_import, len(declared.arguments) + len(declared.results))

    def __dealloc__(self):
        for i in range(self.routine_count):
            free(self.routines[i].frame)
        clear(self.globals, self.global_count)
        free(self.routines)
        free(self.imports)
        free(self.globals)
        shrink_heap(ALWAYS_KEPT_BYTES)

    def start_timing(self):
        for i in range(len(self.python_imports)):
            self.imports[i].calls = self.imports[i].nanoseconds = 0
        self.is_timed = True

    def stop_timing(self):
        """The calls and nanoseconds of each import since `start_timing`."""
        self.is_timed = False
        return [(self.imports[i].calls, self.imports[i].nanoseconds) for i in range(len(self.python_imports))]

    def call_routine(self, int routine, *values):
        """Call a routine as Python imports are called: with an integer or an object for each register."""
        cdef str argument_kinds = self.image.routines[routine].arguments
        cdef str result_kinds = self.image.routines[routine].results
        cdef int i, count = len(argument_kinds)
        if len(values) != count:
            raise TypeError(f"the routine takes {count} arguments, got {len(values)}")
        cdef Register *registers = <Register *>zeroed(count + len(result_kinds), sizeof(Register))
        cdef uint64_t callers_mode = comp_enter_ieee()
        try:
            for i in range(count):
                write_register(&registers[i], argument_kinds[i], values[i])
            run(self, routine, registers, count, registers + count, None)
            return tuple([read_register(&registers[count + i], result_kinds[i]) for i in range(len(result_kinds))])
        finally:
            comp_leave_ieee(callers_mode)
            clear(registers, count + len(result_kinds))
            free(registers)

    cdef int call_python(self, int index, Register *frame, const int32_t *arguments, const int32_t *results) except -1:
        cdef str argument_kinds, result_kinds
        cdef Py_ssize_t i
        function, argument_kinds, result_kinds, foreign = self.python_imports[index]
        values = function(*[read_register(&frame[arguments[i]], argument_kinds[i]) for i in range(len(argument_kinds))])
        comp_enter_ieee()  # the function may have set another mode
        if len(result_kinds) == 1:
            values = (values,)
        for i in range(len(result_kinds)):
            write_register(&frame[results[i]], result_kinds[i], values[i])
        values = None
        if foreign:  # a user's function may return its argument, or a buffer that it will fill again
            for i in range(len(result_kinds)):
                if result_kinds[i] == "r" and not is_private(frame[results[i]].owner.object):
                    put_object(&frame[results[i]], copy_of(object_of(&frame[results[i]])), READ_ONLY)
        return 0
