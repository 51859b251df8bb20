# cython: language_level=3
"""The custom calls of c/, by address, and the state of a LAPACK call."""

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.stdint cimport int8_t
from libc.string cimport memset, strcmp

cdef extern from "c/batch.h":
    ctypedef void *Fortran
    ctypedef struct Routine:
        const char *name
    ctypedef struct Form:
        int8_t rank, is_batched, source
        int8_t extents[2]
    ctypedef struct Site:
        const Routine *routine
        const void *precision
        Fortran function, gemm, herk, trsm, trsv, laswp
        int options[4]
        Form *forms
    const Routine ROUTINES[]
    const void *PRECISIONS[]
    void run_lapack()
    void control_library_threads(void *get, void *set)

cdef extern from "c/sparse.h":
    void multiply_sparse()

cdef extern from "c/sink.h":
    void do_nothing()

RUN_LAPACK = <size_t>run_lapack
MULTIPLY_SPARSE = <size_t>multiply_sparse
DO_NOTHING = <size_t>do_nothing


def address_of(capsule):
    return <size_t>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))


def control_threads(size_t get, size_t set):
    control_library_threads(<void *>get, <void *>set)


def routine_number(bytes name):
    """Its place in `ROUTINES`."""
    cdef int number = 0
    while strcmp(ROUTINES[number].name, name):
        number += 1
    return number


def site_state(int routine, int precision, functions, options, forms):
    """The bytes of a `Site`. Each of `forms` is its extents, whether it is batched, and its source."""
    cdef Site site
    cdef Fortran[6] pointers
    memset(&site, 0, sizeof(Site))
    site.routine, site.precision = &ROUTINES[routine], PRECISIONS[precision]
    for i in range(6):
        pointers[i] = <Fortran><size_t>functions[i]
    site.function, site.gemm, site.herk = pointers[0], pointers[1], pointers[2]
    site.trsm, site.trsv, site.laswp = pointers[3], pointers[4], pointers[5]
    for i, option in enumerate(options):
        site.options[i] = option
    for i, (extents, is_batched, source) in enumerate(forms):
        site.forms[i].rank, site.forms[i].is_batched, site.forms[i].source = len(extents), is_batched, source
        for d, extent in enumerate(extents):
            site.forms[i].extents[d] = extent
    return (<char *>&site)[:sizeof(Site)]
