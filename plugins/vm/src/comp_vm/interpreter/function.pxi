# An exported function, as Python calls it. Arrays that already have the right type and layout cross with no Python
# code run; whatever else arrives goes through `comp_vm.boundary`, which converts it or says what is wrong.

from libc.stdlib cimport qsort

cdef struct Span:
    char *start
    char *end
    bint is_written


cdef int by_start(const void *a, const void *b) noexcept nogil:
    return ((<Span *>a).start > (<Span *>b).start) - ((<Span *>a).start < (<Span *>b).start)


cdef bint written_span_overlaps(Span *places, int count) noexcept:
    """In order of address, so that a training step may donate a thousand arrays."""
    cdef char *end_of_any = NULL
    cdef char *end_of_written = NULL
    cdef Span span
    qsort(places, count, sizeof(Span), by_start)
    for span in places[:count]:
        if span.start < span.end and span.start < (end_of_any if span.is_written else end_of_written):
            return True
        if span.end > end_of_any:
            end_of_any = span.end
        if span.is_written and span.end > end_of_written:
            end_of_written = span.end
    return False


cdef class Function:
    """Arrays in; one NumPy array out, or a tuple of any other number of them."""

    cdef readonly Module module
    cdef int routine, argument_count, result_count, argument_registers, result_registers
    cdef bint writes_arguments
    cdef tuple updated
    cdef Port *ports  # arguments, then results
    cdef readonly str name
    cdef readonly object signature, reflection
    cdef public object recipe  # how pickle makes it again

    def __init__(self, Module module not None, export):
        self.module, self.name, self.routine, self.signature = module, export.name, export.routine, export.signature
        self.reflection = export.reflection
        arguments, results = self.signature.arguments, self.signature.results
        self.ports = <Port *>zeroed(len(arguments) + len(results), sizeof(Port))
        self.argument_count, self.result_count = len(arguments), len(results)
        for i, slot in enumerate(arguments + results):
            describe(&self.ports[i], slot)
        self.argument_registers = sum([slot.registers for slot in arguments])
        self.result_registers = sum([slot.registers for slot in results])
        self.writes_arguments = any([slot.donated or slot.written for slot in arguments])
        self.updated = self.signature.updated

    def __dealloc__(self):
        for i in range(self.argument_count + self.result_count):
            free(self.ports[i].shape)
        free(self.ports)

    def __reduce__(self):
        return self.recipe

    def __repr__(self):
        return f"<comp function {self.name}{self.signature}>"

    @property
    def parameters(self):
        return self.signature.arguments

    @property
    def results(self):
        return self.signature.returned

    def __call__(self, *arguments):
        return self.call(arguments, None)

    cpdef object call(self, tuple arguments, Cancellation cancellation):
        """Like a plain call, but `cancellation` can stop it."""
        cdef uint64_t callers_mode = comp_enter_ieee()
        try:
            return self.convert_and_call(arguments, cancellation)
        finally:
            comp_leave_ieee(callers_mode)

    cdef object convert_and_call(self, tuple arguments, Cancellation cancellation):
        cdef int i
        cdef bint ready = len(arguments) == self.argument_count
        for i in range(self.argument_count):
            ready = ready and fits(&self.ports[i], arguments[i])
        if ready and not (self.writes_arguments and self.overlap(arguments)):
            results = self.call_dense(arguments, cancellation)
            return self.update(arguments, results) if self.updated else results

        converted = boundary.check_arguments(self.name, self.signature, arguments)
        dense = boundary.make_dense(self.name, self.signature, converted)
        results = self.call_dense(tuple(dense), cancellation)
        for i in range(self.argument_count):
            if self.ports[i].kind == MEMREF and dense[i] is not converted[i]:
                converted[i][...] = dense[i]
        return self.update(converted, results) if self.updated else results

    cdef object update(self, arguments, results):
        results = (results,) if self.result_count == 1 else results
        cdef Py_ssize_t i, position, count = len(results) - len(self.updated)
        cdef bint done = True
        for i, position in enumerate(self.updated):
            target, new = arguments[position], results[count + i]
            done = done and fields(target).data == fields(new).data and target.shape == new.shape
        if done:
            return results[0] if count == 1 else results[:count]
        return boundary.update(self.name, [arguments[position] for position in self.updated], results)

    cdef bint overlap(self, tuple arguments) except -1:
        """Whether an argument that the program writes shares memory with another."""
        cdef Span *places = <Span *>zeroed(self.argument_count, sizeof(Span))
        cdef int64_t size
        cdef ArrayFields *array
        cdef int i
        for i in range(self.argument_count):
            array = fields(arguments[i])
            size = bytes_of(&self.ports[i], array.shape)
            places[i] = Span(array.data, array.data + size, self.ports[i].kind != READ_ONLY)
        cdef bint found = written_span_overlaps(places, self.argument_count)
        free(places)
        return found

    cdef object call_dense(self, tuple arguments, Cancellation cancellation):
        cdef int i, total = self.argument_registers + self.result_registers + self.argument_count
        cdef Register *inputs = <Register *>zeroed(total, sizeof(Register))
        cdef Register *outputs = inputs + self.argument_registers
        # A second count on each argument, so that the interpreter never needs the GIL to drop one.
        cdef Register *held = outputs + self.result_registers
        cdef Register *cursor = inputs
        try:
            for i in range(self.argument_count):
                put_argument(&self.ports[i], arguments[i], &cursor, &held[i])
            run(self.module, self.routine, inputs, self.argument_registers, outputs, cancellation)
            cursor = outputs
            if self.result_count == 1:
                return self.take_result(0, &cursor)
            return tuple([self.take_result(i, &cursor) for i in range(self.result_count)])
        finally:
            for i in range(self.argument_count):
                if held[i].owner and held[i].owner.count == 1:
                    Py_DECREF(<object>held[i].owner.object)
                    held[i].owner.object = NULL
            clear(inputs, total)
            free(inputs)

    cdef object take_result(self, int position, Register **cursor):
        """The array for the result at `cursor`, which moves on. It is copied unless nobody else can reach it."""
        cdef Port *port = &self.ports[self.argument_count + position]
        cdef Register *ref = cursor[0]
        cdef Py_ssize_t[MAX_RANK] shape
        cdef int i
        cursor[0] += 1
        for i in range(port.rank):
            shape[i] = port.shape[i]
            if shape[i] == DYNAMIC:
                shape[i] = cursor[0].value
                cursor[0] += 1
        cdef int64_t size = bytes_of(port, shape)
        cdef Owner *owner = ref.owner
        cdef char *data = <char *>ref.value
        cdef bint private

        if port.is_scalar:
            data = <char *>&ref.value
        elif size < 0:
            raise Error(f"result {position} of @{self.name} has an extent that is negative or overflows")
        elif owner and owner.kind == READ_ONLY and owner.object and data == owner.start:
            private = owner.count == 1 and is_private(owner.object)
            if private or not data:
                extents = tuple([shape[i] for i in range(port.rank)])
                array = boundary.view_as(object_of(ref), <object>port.dtype, extents)
                return array if private else copy_of(array)
        if not port.is_scalar:
            if not spans(ref, 0, size):
                raise Error(f"result {position} of @{self.name} is larger than its buffer")
            if may_take_over(owner, size):
                ref.owner = NULL
                return array_over(owner, data, <object>port.dtype, port.rank, shape)
        owner = allocate_or_raise(size)
        copy_bytes(threads, owner.start, data, size)
        put(ref, 0, NULL)  # so that the last of several equal results needs no copy
        return array_over(owner, owner.start, <object>port.dtype, port.rank, shape)


cdef int put_argument(Port *port, object value, Register **cursor, Register *held) except -1:
    """Fill the registers of one argument at `cursor`, which moves on."""
    cdef ArrayFields *array = fields(value)
    cdef Register *ref = cursor[0]
    cdef int i
    cursor[0] += 1
    if port.is_scalar:
        memcpy(&ref.value, array.data, port.itemsize)
        ref.value = signed_bits(ref.value, 8 * port.itemsize)
        return 0
    ref.owner = new_owner(port.kind, array.data, bytes_of(port, array.shape))
    if not ref.owner:
        raise MemoryError
    Py_INCREF(value)
    ref.value, ref.owner.object = <int64_t>array.data, <PyObject *>value
    if port.kind != DONATED:
        assign(held, ref)
    for i in range(port.rank):
        if port.shape[i] == DYNAMIC:
            cursor[0].value = array.shape[i]
            cursor[0] += 1
    return 0
