# Custom calls in C: registers become the `CompCustomCall` of include/comp_native.h, with no GIL.

from comp_vm.signature import describe as describe_array

cdef extern from *:
    """
    #define atomic_swap(place, value) __atomic_exchange_n(place, value, __ATOMIC_ACQ_REL)
    """
    Owner *atomic_swap(Owner **place, Owner *value) noexcept nogil

UNTYPED_ADAPTER = <size_t>&call_untyped

# In the order of `CompType`.
cdef tuple TYPE_NAMES = tuple("other bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
                              "float16 bfloat16 float32 float64 complex64 complex128".split())

# An argument or a result.
cdef struct Passage:
    Port port
    CompTensor tensor  # without data
    int64_t size       # in bytes; negative if it depends on the call
    int first          # its ref, among the instruction's arguments or results
    int extents        # where its shape goes among a call's words, if that is dynamic

cdef struct CustomSite:
    CompCustomFunction function
    CompCustomCall call  # what all calls have in common
    Passage *passages
    int words            # that a call needs, for its tensors and then their dynamic shapes

cdef struct CustomFrame:
    CompCustomCall call
    CustomSite *site
    int64_t *words
    Register *registers
    const int32_t *results
    Owner *borrowed  # a list of what is released when the call returns


cdef inline void borrow(CustomFrame *frame, Owner *owner) noexcept nogil:
    owner.next_free = atomic_swap(&frame.borrowed, owner)


cdef void *give_scratch(const CompCustomCall *call, int64_t size) noexcept nogil:
    cdef Owner *owner = allocate(size)
    if not owner:
        call.call.error = "out of memory for its scratch space"
        return NULL
    borrow(<CustomFrame *>call, owner)
    return owner.start


cdef inline void *place_result(CustomFrame *frame, Passage *passage, int64_t size, const int64_t *shape) noexcept nogil:
    cdef Register *ref = &frame.registers[frame.results[passage.first]]
    if passage.port.is_scalar:
        ref.value = 0
        return &ref.value
    cdef Owner *owner = allocate_typed(size, passage.port.dtype, passage.port.rank, shape)
    if not owner:
        frame.call.call.error = "out of memory for a result"
        return NULL
    put(ref, <int64_t>owner.start, owner)
    return owner.start


cdef void *give_result(const CompCustomCall *call, int32_t position, const int64_t *shape) noexcept nogil:
    cdef CustomFrame *frame = <CustomFrame *>call
    if not 0 <= position < call.result_count:
        call.call.error = "it allocates a result that the program does not expect"
        return NULL
    cdef Passage *passage = &frame.site.passages[call.argument_count + position]
    cdef CompTensor *tensor = <CompTensor *>&call.results[position]
    cdef Port *port = &passage.port
    cdef int i, register = passage.first
    for i in range(port.rank):
        if shape[i] != port.shape[i] if port.shape[i] != DYNAMIC else not 0 <= shape[i] <= port.bounds[i]:
            call.call.error = "a result's shape is not what the program expects"
            return NULL
    if passage.size >= 0:
        return tensor.data
    for i in range(port.rank):
        frame.words[passage.extents + i] = shape[i]
        if port.shape[i] == DYNAMIC:
            register += 1
            frame.registers[frame.results[register]].value = shape[i]
    tensor.shape = frame.words + passage.extents
    tensor.data = place_result(frame, passage, bytes_of(port, <Py_ssize_t *>shape), shape)
    return tensor.data


cdef void *make_dense(CustomFrame *frame, Register *ref, Port *port, const int64_t *shape) noexcept with gil:
    """A copy of a strided array, as vmla's kernels and splat constants are."""
    cdef Register copy = Register(0, NULL)
    try:
        array = boundary.view_as(object_of(ref), <object>port.dtype, tuple([shape[i] for i in range(port.rank)]))
        put_object(&copy, copy_of(array), READ_ONLY)
    except Exception:
        frame.call.call.error = "an operand is larger than its buffer, or than the memory"
        return NULL
    borrow(frame, copy.owner)
    return copy.owner.start


cdef inline bint pass_argument(CustomFrame *frame, Passage *passage, const int32_t *source,
                               CompTensor *tensor) noexcept nogil:
    cdef Register *ref = &frame.registers[source[0]]
    cdef int64_t size = passage.size
    cdef int64_t *shape = frame.words + passage.extents
    cdef int i
    if size < 0:
        for i in range(tensor.rank):
            shape[i] = passage.port.shape[i]
            if shape[i] == DYNAMIC:
                source += 1
                shape[i] = frame.registers[source[0]].value
        tensor.shape, size = shape, bytes_of(&passage.port, <Py_ssize_t *>shape)
    if passage.port.is_scalar:
        tensor.data = &ref.value
    elif spans(ref, 0, size):
        tensor.data = <void *>ref.value
    else:
        tensor.data = make_dense(frame, ref, &passage.port, tensor.shape)
    return tensor.data != NULL


cdef inline int32_t run_custom(CustomFrame *frame, const int32_t *arguments) noexcept nogil:
    cdef Passage *passages = frame.site.passages
    cdef CompTensor *tensors = <CompTensor *>frame.words
    cdef int i, count = frame.call.argument_count, total = count + frame.call.result_count
    cdef int64_t *scalar
    for i in range(total):
        tensors[i] = passages[i].tensor
    for i in range(count):
        if not pass_argument(frame, &passages[i], arguments + passages[i].first, &tensors[i]):
            return -1
    for i in range(count, total):
        if passages[i].size >= 0:
            tensors[i].data = place_result(frame, &passages[i], passages[i].size, tensors[i].shape)
            if not tensors[i].data:
                return -1
    frame.call.arguments, frame.call.results = tensors, tensors + count
    cdef int32_t status = frame.site.function(&frame.call)
    if status:
        return status
    for i in range(count, total):
        if not tensors[i].data:
            frame.call.call.error = "it did not allocate a result of dynamic shape"
            return -1
        if passages[i].port.is_scalar:
            scalar = <int64_t *>tensors[i].data
            scalar[0] = signed_bits(scalar[0], 8 * tensors[i].element_bytes)
    return frame.call.call.cancel


cdef int32_t call_custom(CustomSite *site, CompCall *call, int64_t *words, Register *registers,
                         const int32_t *arguments, const int32_t *results) noexcept nogil:
    """Returns 0, or a status for `NativeSite.explain`."""
    cdef CustomFrame frame = CustomFrame(site.call, site, words, registers, results, NULL)
    cdef Owner *owner
    frame.call.call, call.error = call, NULL
    cdef int32_t status = run_custom(&frame, arguments)
    while frame.borrowed:
        owner, frame.borrowed = frame.borrowed, frame.borrowed.next_free
        release(owner)
    return status


cdef class NativeSite:
    """One place in a program that calls the `CompCustomFunction` at `function`, whose code `keep` keeps loaded."""

    cdef CustomSite site
    cdef str name
    cdef object signature
    cdef list kept

    def __init__(self, str name, size_t function, signature, list attributes, bytes state, keep):
        cdef CompCustomCall *call = &self.site.call
        cdef Passage *passage
        cdef CompAttribute *attribute
        if not function:
            raise Error(f"the code of the custom call '{name}' is a null pointer")
        own_state = np.frombuffer(state, np.uint8).copy()
        self.name, self.signature, self.kept = name, signature, [keep, attributes, own_state]
        self.site.function, call.state, call.threads = <CompCustomFunction>function, fields(own_state).data, threads
        call.allocate, call.scratch = give_result, give_scratch

        slots = signature.arguments + signature.results
        self.site.passages = <Passage *>zeroed(len(slots), sizeof(Passage))
        call.argument_count, call.result_count = len(signature.arguments), len(signature.results)
        self.site.words = len(slots) * sizeof(CompTensor) // sizeof(int64_t)
        for i, slot in enumerate(slots):
            passage = &self.site.passages[<int>i]
            describe(&passage.port, slot)
            passage.tensor = self.tensor_of(slot.dtype, passage.port.rank, passage.port.shape, NULL)
            passage.size, passage.extents = bytes_of(&passage.port, passage.port.shape), self.site.words
            if i not in (0, call.argument_count):
                passage.first = passage[-1].first + slots[i - 1].registers
            self.site.words += passage.port.rank

        call.attributes = <CompAttribute *>zeroed(len(attributes), sizeof(CompAttribute))
        call.attribute_count = len(attributes)
        for i, (key, array) in enumerate(attributes):
            attribute = <CompAttribute *>&call.attributes[<int>i]
            attribute.name = <bytes>key
            attribute.value = self.tensor_of(array.dtype, fields(array).rank, fields(array).shape, fields(array).data)

    def __dealloc__(self):
        for i in range(self.site.call.argument_count + self.site.call.result_count):
            free(self.site.passages[i].port.shape)
        free(self.site.passages)
        free(<void *>self.site.call.attributes)

    cdef CompTensor tensor_of(self, dtype, int rank, Py_ssize_t *shape, void *data):
        cdef bytes name = dtype.name.encode()
        self.kept.append(name)
        type = TYPE_NAMES.index(dtype.name) if dtype.name in TYPE_NAMES else 0
        return CompTensor(data, <const int64_t *>shape, name, rank, type, dtype.itemsize)

    cdef object explain(self, CompCall *call, int64_t *words, int64_t status):
        cdef CompTensor *tensors = <CompTensor *>words
        if not call.error:
            return Error(f"the custom call '{self.name}' failed with the status {status}")
        operands = [describe_array(slot.dtype, [tensors[<int>i].shape[d] for d in range(len(slot.shape))])
                    for i, slot in enumerate(self.signature.arguments)]
        reason = call.error.decode(errors="replace")
        return Error(f"the custom call '{self.name}' failed on ({', '.join(operands)}): {reason}")

    def run(self, arrays):
        """The results for arrays of the signature's static shapes, outside any program."""
        cdef int i, count = len(arrays), total = count + sum([slot.registers for slot in self.signature.results])
        held = np.arange(total + 1, dtype=np.int32), np.empty(self.site.words + 1, np.int64)
        cdef int32_t *numbers = <int32_t *>fields(held[0]).data
        cdef int64_t *words = <int64_t *>fields(held[1]).data
        cdef Register *registers = <Register *>zeroed(total, sizeof(Register))
        cdef CompCall call = CompCall(0, NULL)
        cdef int32_t status
        cdef uint64_t callers_mode = comp_enter_ieee()
        try:
            pool_size()
            for i in range(count):
                put_object(&registers[i], arrays[i], READ_ONLY)
            with nogil:
                status = call_custom(&self.site, &call, words, registers, numbers, numbers + count)
            if status:
                raise self.explain(&call, words, status)
            return [object_of(&registers[count + self.site.passages[count + i].first])
                    for i in range(self.site.call.result_count)]
        finally:
            comp_leave_ieee(callers_mode)
            clear(registers, total)
            free(registers)
