# NumPy arrays over memory that C names. As in the VM, this uses NumPy's binary interface without its headers.

cdef extern from *:
    """
    typedef struct { PyObject_HEAD char *data; int rank; int64_t *shape, *strides; PyObject *base, *dtype; int flags; }
        ArrayFields;
    #define references(object) Py_REFCNT(object)
    """
    ctypedef struct ArrayFields:
        char *data
        int rank
        int64_t *shape
        int flags
    Py_ssize_t references(PyObject *)

cdef enum:
    READ_ONLY = 0
    DENSE = 0x101  # row-major, and aligned to its elements
    WRITABLE = 0x400
    MAX_RANK = 64

ctypedef object (*NewFromDescr)(object, object, int, const int64_t *, const int64_t *, const void *, int, void *)
ctypedef int (*SetBaseObject)(object, object) except -1

cdef object ndarray = np.ndarray
cdef void **numpy_functions = <void **>PyCapsule_GetPointer(np._core._multiarray_umath._ARRAY_API, NULL)
cdef NewFromDescr new_from_descr = <NewFromDescr>numpy_functions[94]
cdef SetBaseObject set_base_object = <SetBaseObject>numpy_functions[282]
cdef int64_t[1] nowhere  # for arrays with no element, since NumPy takes a null pointer as a request to allocate


cdef inline ArrayFields *fields(object array) noexcept:
    return <ArrayFields *><PyObject *>array


cdef object array_at(const void *data, object dtype, int rank, const int64_t *shape, const int64_t *strides, int flags):
    """A view that keeps nothing alive. Without `strides`, it is row-major."""
    Py_INCREF(dtype)  # NumPy steals a reference
    return new_from_descr(ndarray, dtype, rank, shape, strides, data if data else nowhere, flags, NULL)


cdef object read_only(object array):
    view = array.view()
    fields(view).flags &= ~WRITABLE
    return view


cdef object copy_of(object array):
    copy = empty(array.shape, array.dtype)
    if fields(array).flags & DENSE == DENSE:
        memcpy(fields(copy).data, fields(array).data, array.nbytes)
    else:
        copy[...] = array
    return copy
