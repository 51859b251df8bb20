# cython: language_level=3, cdivision=True, auto_pickle=False
"""The part of the VM that runs on every call. One extension, so that the C compiler can inline across its parts."""

from cpython.object cimport PyObject
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset

import os

import numpy as np

from comp.errors import Error
from comp_vm import boundary
from comp_vm._pool import group_limits
from comp_vm.threads import pool_size

from . cimport _pool

cdef extern from "include/comp_native.h" nogil:
    ctypedef struct CompCall:
        int32_t cancel
        const char *error
    ctypedef struct CompThreads:
        pass
    ctypedef struct CompTensor:
        void *data
        const int64_t *shape
        const char *dtype
        int32_t rank, type, element_bytes
    ctypedef struct CompAttribute:
        const char *name
        CompTensor value
    ctypedef struct CompCustomCall:
        const CompTensor *arguments
        const CompTensor *results
        const CompAttribute *attributes
        int32_t argument_count, result_count, attribute_count
        void *state
        CompCall *call
        const CompThreads *threads
    ctypedef int32_t (*CompCustomFunction)(const CompCustomCall *) noexcept nogil

cdef extern from "c/untyped.h" nogil:
    int32_t call_untyped(const CompCustomCall *) noexcept

cdef extern from "c/copy.h" nogil:
    void copy_bytes(const CompThreads *threads, void *target, const void *source, int64_t size)

cdef extern from "c/floats.h" nogil:
    uint64_t comp_enter_ieee()
    void comp_leave_ieee(uint64_t own)

cdef const CompThreads *threads = <const CompThreads *>_pool.threads()

include "interpreter/memory.pxi"
include "interpreter/arrays.pxi"
include "interpreter/interrupts.pxi"
include "interpreter/ports.pxi"
include "interpreter/custom_calls.pxi"
include "interpreter/module.pxi"
include "interpreter/execute.pxi"
include "interpreter/function.pxi"
