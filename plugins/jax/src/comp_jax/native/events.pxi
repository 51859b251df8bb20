# PJRT_Event. All work is done before its function returns, so the only event to wait for is the end of a loan.

cdef struct Event:
    bint is_ready
    void (*callback)(void *error, void *argument) noexcept nogil
    void *argument

cdef Event ready = Event(True, NULL, NULL)


cdef class Loan:
    """The base of an array over somebody else's memory. Its owner is told when the last such array is gone."""

    cdef Event ended

    def __dealloc__(self):
        if self.ended.callback:
            self.ended.callback(NULL, self.ended.argument)


cdef Event *borrow(object array) except NULL:
    cdef Loan loan = Loan.__new__(Loan)
    Py_INCREF(loan)  # NumPy steals a reference
    set_base_object(array, loan)
    return &loan.ended


cdef Error *event_is_ready(Question *args) noexcept nogil:
    args.answer[0] = (<Event *>args.subject).is_ready


cdef Error *event_on_ready(PJRT_Event_OnReady_Args *args) noexcept nogil:
    cdef Event *event = <Event *>args.event
    if event.is_ready:
        args.callback(NULL, args.user_arg)
    else:
        event.callback, event.argument = args.callback, args.user_arg
