# Clients, devices, memories and executables. What jaxlib asks about them never changes, so Python gives each its
# answers in advance, and one function copies them out without the GIL.

cdef enum:
    SLOTS = 192  # room for every function of the interface and of its extensions

cdef struct Answer:
    size_t *words
    size_t count

cdef struct Note:
    Note *next
    void *key
    void *value

cdef struct Subject:
    void *vtable    # a memory's, with which jaxlib keeps `notes` on it
    Note *notes
    PyObject *handle
    Answer answers[SLOTS]


cdef void *get_note(Subject *memory, void *key) noexcept nogil:
    cdef Note *note = memory.notes
    while note and note.key != key:
        note = note.next
    return note.value if note else NULL


cdef void set_note(Subject *memory, void *key, void *value, void *destructor) noexcept nogil:
    """A memory lasts as long as the process, so nothing is destroyed."""
    cdef Note *note = <Note *>malloc(sizeof(Note))
    if note:
        note[0] = Note(NULL, key, value)
        push_node(&memory.notes, note)


cdef Words memory_table = Words(5 * sizeof(size_t), 0, sizeof(void *), <size_t>&get_note, <size_t>&set_note)
cdef dict slot_named = {}


cdef class Handle:
    """Something that jaxlib knows by its `address`."""

    cdef Subject subject
    cdef list kept

    def __cinit__(self):
        self.subject.vtable, self.subject.handle, self.kept = memory_table.words, <PyObject *>self, []

    @property
    def address(self):
        return <size_t>&self.subject

    @staticmethod
    def at(size_t address):
        return handle_at(<void *>address)

    def answer(self, **answers):
        """For each function by name, the items of the `Words` that follow this handle in its arguments."""
        cdef Words words
        for name, items in answers.items():
            words = Words(*items)
            self.kept.append(words)
            self.subject.answers[<int>slot_named[name]] = Answer(words.words, words.count)


cdef inline object handle_at(void *subject):
    return <object>(<Subject *>subject).handle


cdef Error *handle_destroy(Question *args) noexcept nogil:
    """Takes back one `retain`."""
    if args.subject:
        release_soon((<Subject *>args.subject).handle)


cdef class Memory(Handle):
    """Where buffers are: one kind of memory of one device."""

    cdef Subject *device

    def __init__(self, Handle device not None):
        self.device = &device.subject
