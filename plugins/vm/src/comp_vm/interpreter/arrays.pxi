# NumPy arrays to refs and back. This uses NumPy's stable binary interface (the first fields of an array, and two
# entries of its table of functions) without its headers, which a build with no setup.py cannot find.

from cpython.pycapsule cimport PyCapsule_GetPointer


cdef extern from *:
    """
    typedef struct {
        PyObject_HEAD
        char *data; int rank; Py_ssize_t *shape; Py_ssize_t *strides; PyObject *base; PyObject *dtype; int flags;
    } ArrayFields;
    #define references(object) Py_REFCNT(object)
    """
    ctypedef struct ArrayFields:
        char *data
        int rank
        Py_ssize_t *shape
        PyObject *base
        PyObject *dtype
        int flags
    Py_ssize_t references(PyObject *)

cdef enum:
    CONTIGUOUS = 0x1
    OWNS_DATA = 0x4
    ALIGNED = 0x100
    WRITABLE = 0x400
    DENSE = CONTIGUOUS | ALIGNED
    MAX_RANK = 64

ctypedef object (*NewFromDescr)(object, object, int, Py_ssize_t *, Py_ssize_t *, void *, int, void *)
ctypedef int (*SetBaseObject)(object, object) except -1

cdef object ndarray = np.ndarray
cdef object BYTE = np.dtype(np.uint8)
cdef void **numpy_functions = <void **>PyCapsule_GetPointer(np._core._multiarray_umath._ARRAY_API, NULL)
cdef NewFromDescr new_from_descr = <NewFromDescr>numpy_functions[94]
cdef SetBaseObject set_base_object = <SetBaseObject>numpy_functions[282]


cdef inline ArrayFields *fields(object array) noexcept:
    return <ArrayFields *><PyObject *>array


cdef class Memory:
    """The base of an array over the VM's memory, which it keeps alive."""

    cdef Owner *owner

    def __dealloc__(self):
        release(self.owner)


cdef object array_over(Owner *owner, char *data, object dtype, int rank, Py_ssize_t *shape):
    """An array at `data`, which takes over one count of `owner`."""
    cdef int flags = DENSE if owner.kind == READ_ONLY else DENSE | WRITABLE
    if owner.kind == DONATED and owner.count == 1:
        # NumPy shortens chains of views. With a `Memory` between, `x = f(x)` would keep every earlier x alive.
        base = <object>owner.object
        release(owner)
    else:
        base = Memory.__new__(Memory)
        (<Memory>base).owner = owner
    Py_INCREF(dtype)  # both functions steal a reference
    array = new_from_descr(ndarray, dtype, rank, shape, NULL, data, flags, NULL)
    Py_INCREF(base)
    set_base_object(array, base)
    return array


cdef Owner *allocate_or_raise(int64_t size) except NULL:
    cdef Owner *owner = allocate(size)
    if not owner:
        raise Error(f"out of memory: cannot allocate {size} bytes")
    return owner


def empty(shape, dtype):
    """Like `numpy.empty`, but from the pool of memory that is already mapped."""
    cdef Py_ssize_t[MAX_RANK] extents
    cdef int rank = len(shape)
    dtype = np.dtype(dtype)
    size = dtype.itemsize
    if rank > MAX_RANK:
        raise Error(f"an array may have {MAX_RANK} dimensions, not {rank}")
    for i, extent in enumerate(shape):
        extents[i] = extent
        size *= int(extent)
    cdef Owner *owner = allocate_or_raise(min(size, INT64_MAX))
    return array_over(owner, owner.start, dtype, rank, extents)


cdef object copy_of(object array):
    copy = empty(array.shape, array.dtype)
    copy[...] = array
    return copy


cdef bint is_private(PyObject *array) noexcept:
    """Whether this is a dense, writable array whose memory only the one holder of the array can reach."""
    cdef ArrayFields *view = <ArrayFields *>array
    if type(<object>array) is not ndarray or view.flags & (DENSE | WRITABLE) != DENSE | WRITABLE:
        return False
    while references(<PyObject *>view) == 1 and view.base and type(<object>view.base) is ndarray:
        view = <ArrayFields *>view.base
    if references(<PyObject *>view) != 1:
        return False
    if not view.base:
        return view.flags & OWNS_DATA
    return (type(<object>view.base) is Memory and references(view.base) == 1
            and is_exclusive((<Memory>view.base).owner))


cdef int put_object(Register *register, object value, Kind kind) except -1:
    cdef bint dense = isinstance(value, ndarray) and fields(value).flags & DENSE == DENSE
    cdef Owner *owner = new_owner(kind, fields(value).data if dense else NULL, value.nbytes if dense else 0)
    if not owner:
        raise MemoryError
    Py_INCREF(value)
    owner.object = <PyObject *>value
    put(register, <int64_t>owner.start, owner)
    return 0


cdef object object_of(Register *ref):
    """What Python sees of a ref: its object, a custom call's array, or else the bytes from its address on."""
    cdef Owner *owner = ref.owner
    if owner and owner.object and ref.value == <int64_t>owner.start:
        return <object>owner.object
    if not spans(ref, 0, 0):
        raise Error("the program uses a buffer that does not exist")
    cdef Py_ssize_t size = owner.start + owner.size - <char *>ref.value
    retain(owner)
    if owner.dtype and ref.value == <int64_t>owner.start:
        return array_over(owner, owner.start, <object>owner.dtype, owner.rank, extents_of(owner))
    return array_over(owner, <char *>ref.value, BYTE, 1, &size)
