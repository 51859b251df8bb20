# jaxlib destroys things on any thread, with or without the GIL, and at times under a mutex that a holder of the GIL is
# waiting for. So a destructor never asks for the GIL: its object waits here for the next thread that has it.

cdef extern from *:
    """
    #define swap_pointer(place, value) __atomic_exchange_n(place, value, __ATOMIC_ACQ_REL)
    #define push_node(head, node) \
        while (!__atomic_compare_exchange_n(head, &node->next, node, 1, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
    """
    void *swap_pointer(void *place, void *value) noexcept nogil
    void push_node(void *head, void *node) noexcept nogil
    int Py_AddPendingCall(int (*)(void *) noexcept, void *) noexcept nogil
    int Py_IsInitialized() noexcept nogil

cdef struct Waiting:
    Waiting *next
    PyObject *object

cdef Waiting *waiting = NULL
cdef void *reminder = NULL  # set while the main thread has been asked to call `release_waiting`


cdef void release_later(PyObject *object) noexcept nogil:
    """At the plugin's next call."""
    cdef Waiting *node = <Waiting *>malloc(sizeof(Waiting)) if object else NULL
    if node:
        node[0] = Waiting(NULL, object)
        push_node(&waiting, node)


cdef void release_soon(PyObject *object) noexcept nogil:
    """Even if there is no next call. Reminding the main thread costs a twentieth of a small call."""
    release_later(object)
    if object and not reminder and not swap_pointer(&reminder, object):
        if not Py_IsInitialized() or Py_AddPendingCall(on_reminder, NULL):
            swap_pointer(&reminder, NULL)


cdef int on_reminder(void *unused) noexcept:
    swap_pointer(&reminder, NULL)
    release_waiting()
    return 0


cdef void release_waiting() noexcept:
    cdef Waiting *node = <Waiting *>swap_pointer(&waiting, NULL) if waiting else NULL
    cdef Waiting *done
    while node:
        Py_DECREF(<object>node.object)
        done, node = node, node.next
        free(done)


cdef void release_nothing(void *unused) noexcept nogil:
    pass


def retain(value):
    """Keep `value` until C hands the returned address to the deleter `RELEASE`."""
    Py_INCREF(value)
    return <size_t><PyObject *>value


RELEASE = <size_t>&release_soon
RELEASE_NOTHING = <size_t>&release_nothing
