# Cancelling a call. Python's own SIGINT handler only notes the signal for its main loop, which is not running
# while we are, so ours goes in front of it and sets the flag that loops and kernels poll.

from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport PyThread_get_thread_ident
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

import threading
from _signal import SIGINT, default_int_handler, getsignal


cdef extern from *:
    """
    #include <signal.h>
    static CompCall main_call;
    static volatile sig_atomic_t interrupts_to_ignore;
    static struct sigaction next_action;

    static void on_interrupt(int number, siginfo_t *info, void *context) {
        static volatile sig_atomic_t inside;
        if (inside) {  /* another library's handler came after ours once, and still chains to it */
            PyErr_SetInterruptEx(number);
            return;
        }
        if (interrupts_to_ignore) interrupts_to_ignore = 0; else main_call.cancel = 1;
        inside = 1;
        if (next_action.sa_flags & SA_SIGINFO) next_action.sa_sigaction(number, info, context);
        else next_action.sa_handler(number);
        inside = 0;
    }

    static void hook_interrupts(void) {
        struct sigaction action;
        sigaction(SIGINT, NULL, &action);
        if (action.sa_sigaction == on_interrupt || action.sa_handler == SIG_IGN || action.sa_handler == SIG_DFL) return;
        next_action = action;
        action.sa_sigaction = on_interrupt;
        action.sa_flags |= SA_SIGINFO;
        sigaction(SIGINT, &action, NULL);
    }
    """
    CompCall main_call
    int interrupts_to_ignore
    void hook_interrupts()

cdef long main_thread
cdef object hooked_handler = None
cdef int64_t hooked_millisecond = 0
cdef const void *hooked_routine = NULL


def _note_main_thread():
    global main_thread
    main_thread = <long><unsigned long>threading.main_thread().ident


_note_main_thread()
os.register_at_fork(after_in_child=_note_main_thread)

cdef object python_handler_of = getsignal, interrupt = SIGINT, raising_handler = default_int_handler


cdef CompCall *interruptible_call(const void *routine) except NULL:
    """The state of a call on the main thread, which Ctrl-C cancels."""
    global hooked_handler, hooked_millisecond, hooked_routine, interrupts_to_ignore
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    cdef int64_t millisecond = now.tv_sec * 1000 + now.tv_nsec // 1000000
    handler = python_handler_of(interrupt)
    # `signal.signal` unhooks us silently, and a system call to find out would be a good part of a small call.
    # So only a quick run of calls to one function goes without it.
    if handler is not hooked_handler or millisecond != hooked_millisecond or routine != hooked_routine:
        hook_interrupts()
        hooked_handler, hooked_millisecond, hooked_routine = handler, millisecond, routine
    # A handler of the user's may want the call to finish, and a cancelled kernel cannot resume.
    interrupts_to_ignore = handler is not raising_handler
    main_call.cancel, main_call.error = 0, NULL
    PyErr_CheckSignals()
    return &main_call


cdef class Cancellation:
    """Stops, from any thread, the calls that were given it: they raise `comp.Error`."""

    cdef CompCall call

    def cancel(self):
        self.call.cancel = 1
