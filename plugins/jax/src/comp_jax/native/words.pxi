# C structures, as Python builds them. In both of XLA's interfaces nearly every field fills a machine word.


cdef class Words:
    """A word for each item: an integer is itself, and bytes, an array or anything with an `address` is pointed at."""

    cdef size_t *words
    cdef size_t count
    cdef tuple items

    def __init__(self, *items):
        self.items, self.count = items, len(items)
        self.words = <size_t *>zeroed(self.count * sizeof(size_t))
        for i in range(self.count):
            self.words[i] = word_of(items[i])

    def __dealloc__(self):
        free(self.words)

    @property
    def address(self):
        return <size_t>self.words


cdef size_t word_of(object item) except? 0:
    if isinstance(item, int):
        return item
    if type(item) is bytes:
        return <size_t>PyBytes_AS_STRING(item)
    return <size_t>fields(item).data if type(item) is ndarray else item.address


cdef void *zeroed(size_t size) except NULL:
    cdef void *memory = calloc(1, size + 1)
    if not memory:
        raise MemoryError
    return memory


def address_in(capsule):
    return <size_t>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
