# The places that make custom calls in C, laid out for c/custom_call.h.

from comp_vm.native import type_code
from comp_vm.signature import describe as describe_array

cdef extern from "c/custom_call.h" nogil:
    ctypedef struct Passage:
        Port port
        CompTensor tensor
        int64_t size
        int first, extents
    ctypedef struct CustomSite:
        CompCustomFunction function
        CompCustomCall call
        Passage *passages
        int words
        Owner *(*make_dense)(Register *, Port *, const int64_t *) noexcept nogil
    int32_t call_custom(CustomSite *site, CompCall *call, int64_t *words, Register *registers, const int32_t *arguments,
                        const int32_t *results)

UNTYPED_ADAPTER = <size_t>&call_untyped


cdef Owner *make_dense(Register *ref, Port *port, const int64_t *shape) noexcept with gil:
    """A copy of a strided array, as vmla's kernels and splat constants are."""
    cdef Register copy = Register(0, NULL)
    try:
        array = boundary.view_as(object_of(ref), <object>port.dtype, tuple([shape[i] for i in range(port.rank)]))
        put_object(&copy, copy_of(array), READ_ONLY)
    except Exception:
        return NULL
    return copy.owner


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
        self.site.make_dense = make_dense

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
        return CompTensor(data, <const int64_t *>shape, name, rank, type_code(dtype), dtype.itemsize)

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
