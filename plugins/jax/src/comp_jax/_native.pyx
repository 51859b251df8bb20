# cython: language_level=3, cdivision=True, auto_pickle=False, boundscheck=False, wraparound=False
"""What XLA's two C interfaces call, and what must run without Python. `comp_jax.pjrt` has the rest of the plugin."""

from cpython.bytes cimport PyBytes_AS_STRING
from cpython.object cimport PyObject, PyObject_CallObject
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, strdup, strlen

import numpy as np

from comp_jax import elements, failures
from comp_vm.memory import empty

include "native/arrays.pxi"
include "native/words.pxi"
include "native/releases.pxi"
include "native/pjrt_structs.pxi"
include "native/errors.pxi"
include "native/handles.pxi"
include "native/events.pxi"
include "native/buffers.pxi"
include "native/transfers.pxi"
include "native/execute.pxi"
include "native/functions.pxi"
include "native/ffi_structs.pxi"
include "native/ffi_services.pxi"
include "native/ffi_calls.pxi"
include "native/ffi_handler.pxi"
