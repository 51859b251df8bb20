# Counted owners of memory, and the pool that recycles it. A fresh mapping costs a page fault per 4 KiB,
# which is more than most kernels spend on those bytes, so freed blocks are kept.

from posix.mman cimport MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap
from posix.stdlib cimport posix_memalign


cdef extern from *:
    """
    #include <pthread.h>
    #include <sys/mman.h>
    static pthread_mutex_t pool_mutex = PTHREAD_MUTEX_INITIALIZER;
    static void lock_pool(void) { pthread_mutex_lock(&pool_mutex); }
    static void unlock_pool(void) { pthread_mutex_unlock(&pool_mutex); }
    #define atomic_add(count, step) __atomic_add_fetch(count, step, __ATOMIC_ACQ_REL)
    #ifdef MADV_HUGEPAGE
    #define prefer_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define prefer_huge_pages(start, size) ((void)0)
    #endif
    """
    void lock_pool() noexcept nogil
    void unlock_pool() noexcept nogil
    int pthread_atfork(void (*)() noexcept nogil, void (*)() noexcept nogil, void (*)() noexcept nogil)
    int64_t atomic_add(int64_t *count, int64_t step) noexcept nogil
    void prefer_huge_pages(void *start, size_t size) noexcept nogil
    int __builtin_clzll(uint64_t) noexcept nogil


cdef enum Kind:
    POOLED     # from `allocate`
    DONATED    # a caller's array, ours to overwrite
    MEMREF     # a caller's array, which the program may write
    READ_ONLY  # any other Python object

cdef struct Owner:
    int64_t count
    char *start        # NULL for an object that is not dense memory
    int64_t size
    Kind kind
    int size_class
    PyObject *object
    Owner *next_free
    PyObject *dtype    # of a native custom call's result, whose `rank` extents follow its bytes; or else NULL
    int rank

cdef enum:
    ALIGNMENT = 64
    SIZE_CLASSES = 256
    SMALLEST_MAPPING = 1 << 18
    HUGE_PAGE = 1 << 21
    ALWAYS_KEPT_BYTES = 1 << 26

cdef Owner *free_lists[SIZE_CLASSES]
cdef int64_t kept_bytes = 0, live_bytes = 0, peak_bytes = 0
# Past a control group's limit the system refuses nothing, and kills the process later.
cdef int64_t group_bytes = min(memory_limits() + [INT64_MAX])
cdef int64_t usable_bytes = min(group_bytes, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))

pthread_atfork(lock_pool, unlock_pool, unlock_pool)


cdef inline int64_t round_up(int64_t size, int64_t unit) noexcept nogil:
    return (size + unit - 1) // unit * unit


cdef inline int class_of(int64_t size) noexcept nogil:
    """Four classes to each power of two, so a block is at most a quarter too large."""
    cdef int64_t last = max(size, ALIGNMENT) - 1
    cdef int shift = 61 - __builtin_clzll(last)
    return 4 * shift + ((last >> shift) & 3)


cdef inline int64_t capacity_of(int size_class) noexcept nogil:
    return <int64_t>(5 + size_class % 4) << (size_class // 4)


cdef Owner *new_owner(Kind kind, char *start, int64_t size) noexcept nogil:
    cdef Owner *owner = <Owner *>malloc(sizeof(Owner))
    if owner:
        owner[0] = Owner(1, start, size, kind, size_class=0, object=NULL, next_free=NULL, dtype=NULL, rank=0)
    return owner


cdef char *map_pages(int64_t size) noexcept nogil:
    cdef void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
    return NULL if start == MAP_FAILED else <char *>start


cdef char *map_huge_pages(int64_t size) noexcept nogil:
    cdef char *mapping = map_pages(size + HUGE_PAGE)
    if not mapping:
        return NULL
    cdef char *start = <char *>round_up(<int64_t>mapping, HUGE_PAGE)
    munmap(mapping, start - mapping)
    munmap(start + size, mapping + HUGE_PAGE - start)
    prefer_huge_pages(start, size)
    return start


cdef Owner *new_block(int size_class) noexcept nogil:
    cdef int64_t capacity = capacity_of(size_class)
    cdef Owner *owner = new_owner(POOLED, NULL, 0)
    if not owner:
        return NULL
    owner.size_class = size_class
    if capacity < SMALLEST_MAPPING:
        posix_memalign(<void **>&owner.start, ALIGNMENT, capacity)
    elif capacity < HUGE_PAGE:
        owner.start = map_pages(capacity)
    else:
        owner.start = map_huge_pages(round_up(capacity, HUGE_PAGE))
    if not owner.start:
        free(owner)
        return NULL
    return owner


cdef void free_block(Owner *owner) noexcept nogil:
    cdef int64_t capacity = capacity_of(owner.size_class)
    if capacity < SMALLEST_MAPPING:
        free(owner.start)
    else:
        munmap(owner.start, capacity if capacity < HUGE_PAGE else round_up(capacity, HUGE_PAGE))
    free(owner)


cdef void trim_pool(int64_t keep) noexcept nogil:
    """Give blocks back to the system, largest first, until at most `keep` bytes wait. Needs the lock."""
    global kept_bytes
    cdef Owner *owner
    cdef int size_class = SIZE_CLASSES - 1
    while kept_bytes > keep:
        owner = free_lists[size_class]
        if owner:
            free_lists[size_class] = owner.next_free
            kept_bytes -= capacity_of(size_class)
            free_block(owner)
        else:
            size_class -= 1


cdef void shrink_pool(int64_t keep) noexcept nogil:
    global peak_bytes
    lock_pool()
    trim_pool(keep)
    peak_bytes = live_bytes
    unlock_pool()


cdef Owner *allocate(int64_t size) noexcept nogil:
    """Uninitialised memory with a count of one, or NULL."""
    global kept_bytes, live_bytes, peak_bytes
    if size < 0 or size > usable_bytes:
        return NULL
    cdef int size_class = class_of(size)
    cdef int64_t capacity = capacity_of(size_class)
    lock_pool()
    cdef Owner *owner = free_lists[size_class]
    if owner:
        free_lists[size_class] = owner.next_free
        kept_bytes -= capacity
    elif live_bytes // 5 * 4 <= group_bytes - size:  # up to a fifth of a block is never touched
        # Sizes that drift from call to call would otherwise leave a block in every class.
        trim_pool(min(ALWAYS_KEPT_BYTES + 2 * peak_bytes, max(0, usable_bytes // 2 - live_bytes - capacity)))
        owner = new_block(size_class)
        if not owner:
            trim_pool(0)
            owner = new_block(size_class)
    if owner:
        owner.count, owner.size, owner.dtype = 1, size, NULL
        live_bytes += capacity
        peak_bytes = max(peak_bytes, live_bytes)
    unlock_pool()
    return owner


cdef inline Py_ssize_t *extents_of(Owner *owner) noexcept nogil:
    return <Py_ssize_t *>(owner.start + round_up(owner.size, sizeof(Py_ssize_t)))


cdef inline Owner *allocate_typed(int64_t size, PyObject *dtype, int rank, const int64_t *shape) noexcept nogil:
    """Memory that Python imports will see as an array of this type."""
    cdef Owner *owner = allocate(size + (rank + 1) * sizeof(int64_t)) if 0 <= size <= usable_bytes else NULL
    cdef int i
    if owner:
        owner.size, owner.dtype, owner.rank = size, dtype, rank
        for i in range(rank):
            extents_of(owner)[i] = shape[i]
    return owner


cdef void destroy(Owner *owner) noexcept nogil:
    global kept_bytes, live_bytes
    if owner.kind == POOLED:
        lock_pool()
        owner.next_free = free_lists[owner.size_class]
        free_lists[owner.size_class] = owner
        kept_bytes += capacity_of(owner.size_class)
        live_bytes -= capacity_of(owner.size_class)
        trim_pool(usable_bytes // 8)
        unlock_pool()
        return
    if owner.object:
        with gil:
            Py_DECREF(<object>owner.object)
    free(owner)


cdef inline void retain(Owner *owner) noexcept nogil:
    if owner:
        atomic_add(&owner.count, 1)


cdef inline void release(Owner *owner) noexcept nogil:
    if owner and (owner.count == 1 or atomic_add(&owner.count, -1) == 0):
        destroy(owner)


cdef inline bint is_exclusive(Owner *owner) noexcept nogil:
    """Whether the one holder of this memory may overwrite it, or give it away."""
    return owner.count == 1 and owner.kind <= DONATED


# A register holds an integer, or a ref: an address and a count on the owner of that address.
cdef struct Register:
    int64_t value
    Owner *owner


cdef inline void put(Register *register, int64_t value, Owner *owner) noexcept nogil:
    """Overwrite a register, taking over one count of `owner`."""
    cdef Owner *old = register.owner
    register.value, register.owner = value, owner
    release(old)


cdef inline void assign(Register *register, Register *source) noexcept nogil:
    retain(source.owner)
    put(register, source.value, source.owner)


cdef inline void clear(Register *registers, int64_t count) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        if registers[i].owner:
            put(&registers[i], 0, NULL)


cdef inline bint spans(Register *ref, int64_t offset, int64_t size) noexcept nogil:
    """Whether the `size` bytes at `offset` from a ref lie inside its owner."""
    if not ref.owner or not ref.owner.start:
        return False
    cdef uint64_t first = <uint64_t>ref.value + <uint64_t>offset - <uint64_t>ref.owner.start
    return first <= <uint64_t>ref.owner.size and <uint64_t>size <= <uint64_t>ref.owner.size - first


def memory_in_use():
    """Bytes that calls, results and programs hold now; the most since `reset_peak`; and bytes waiting in the pool."""
    return live_bytes, peak_bytes, kept_bytes


def reset_peak():
    shrink_pool(INT64_MAX)
