/* Counted owners of memory, and the pool that recycles it. A fresh mapping costs a page fault per 4 KiB, which is more
   than most kernels spend on those bytes, so freed blocks are kept. */
#pragma once
#include <stdlib.h>

#include "platform.h"
#include "policy.h"

typedef enum {
    POOLED,    /* from `allocate` */
    DONATED,   /* a caller's array, ours to overwrite */
    MEMREF,    /* a caller's array, which the program may write */
    READ_ONLY, /* anything else */
} Kind;

typedef struct Owner {
    int64_t count;
    char *start; /* NULL for an object that is not dense memory */
    int64_t size;
    Kind kind;
    int size_class;
    void *object; /* of the calling language, or NULL */
    struct Owner *next_free;
    void *dtype; /* of a native custom call's result, whose `rank` extents follow its bytes; or else NULL */
    int rank;
} Owner;

enum { ALIGNMENT = 64, SIZE_CLASSES = 256, OUTGROWN_CLASSES = 2, SMALLEST_MAPPING = 1 << 18, ALWAYS_KEPT_BYTES = 1 << 26 };

static struct {
    pthread_mutex_t lock;
    Owner *free_lists[SIZE_CLASSES];
    int64_t kept_bytes, live_bytes, peak_bytes;
    int64_t group_bytes; /* past a control group's limit the system refuses nothing, and kills the process later */
    int64_t usable_bytes;
    void (*drop_object)(void *);
} heap = {PTHREAD_MUTEX_INITIALIZER};

static void lock_heap(void) { pthread_mutex_lock(&heap.lock); }
static void unlock_heap(void) { pthread_mutex_unlock(&heap.lock); }

/* Once, before anything is allocated. */
static void open_heap(int64_t group_bytes, void (*drop_object)(void *)) {
    heap.group_bytes = group_bytes, heap.usable_bytes = lesser(group_bytes, physical_bytes());
    heap.drop_object = drop_object;
    pthread_atfork(lock_heap, unlock_heap, unlock_heap);
}

/* Four classes to each power of two, so a block is at most a quarter too large. */
static inline int class_of(int64_t size) {
    const int64_t last = greater(size, ALIGNMENT) - 1;
    const int shift = 61 - __builtin_clzll(last);
    return 4 * shift + (last >> shift & 3);
}

static inline int64_t capacity_of(int size_class) { return (int64_t)(5 + size_class % 4) << size_class / 4; }

static Owner *new_owner(Kind kind, char *start, int64_t size) {
    Owner *owner = malloc(sizeof *owner);
    if (owner) *owner = (Owner){1, start, size, kind};
    return owner;
}

static char *map_pages(int64_t size) {
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

static char *map_huge_pages(int64_t size) {
    char *mapping = map_pages(size + HUGE_PAGE);
    if (!mapping) return NULL;
    char *start = (char *)round_up((int64_t)mapping, HUGE_PAGE);
    munmap(mapping, start - mapping);
    munmap(start + size, mapping + HUGE_PAGE - start);
    prefer_huge_pages(start, size);
    return start;
}

static Owner *new_block(int size_class) {
    const int64_t capacity = capacity_of(size_class);
    Owner *owner = new_owner(POOLED, NULL, 0);
    if (!owner) return NULL;
    owner->size_class = size_class;
    if (capacity < SMALLEST_MAPPING) owner->start = aligned_alloc(ALIGNMENT, round_up(capacity, ALIGNMENT));
    else owner->start = capacity < HUGE_PAGE ? map_pages(capacity) : map_huge_pages(round_up(capacity, HUGE_PAGE));
    return owner->start ? owner : (free(owner), NULL);
}

static void free_block(Owner *owner) {
    const int64_t capacity = capacity_of(owner->size_class);
    if (capacity < SMALLEST_MAPPING) free(owner->start);
    else munmap(owner->start, capacity < HUGE_PAGE ? capacity : round_up(capacity, HUGE_PAGE));
    free(owner);
}

/* Gives a waiting block of this class back to the system, if there is one. Needs the lock, as the next two do. */
static int drop_block(int size_class) {
    Owner *owner = heap.free_lists[size_class];
    if (!owner) return 0;
    heap.free_lists[size_class] = owner->next_free;
    heap.kept_bytes -= capacity_of(size_class);
    free_block(owner);
    return 1;
}

/* Largest first, until at most `keep` bytes wait. */
static void trim_heap(int64_t keep) {
    for (int size_class = SIZE_CLASSES - 1; heap.kept_bytes > keep;) size_class -= !drop_block(size_class);
}

/* A new block takes the place of a slightly smaller one, as when a cache of keys grows. Sizes that alternate settle. */
static void drop_outgrown(int size_class) {
    for (int smaller = size_class - 1; smaller >= greater(size_class - OUTGROWN_CLASSES, 0); smaller--)
        if (drop_block(smaller)) return;
}

static void shrink_heap(int64_t keep) {
    lock_heap();
    trim_heap(keep);
    heap.peak_bytes = heap.live_bytes;
    unlock_heap();
}

/* Uninitialised memory with a count of one, or NULL. */
static Owner *allocate(int64_t size) {
    if (size < 0 || size > heap.usable_bytes) return NULL;
    const int size_class = class_of(size);
    const int64_t capacity = capacity_of(size_class);
    lock_heap();
    Owner *owner = heap.free_lists[size_class];
    if (owner) {
        heap.free_lists[size_class] = owner->next_free;
        heap.kept_bytes -= capacity;
    } else if (heap.live_bytes / 5 * 4 <= heap.group_bytes - size) { /* up to a fifth of a block is never touched */
        drop_outgrown(size_class);
        /* Sizes that drift from call to call would otherwise leave a block in every class. */
        trim_heap(lesser(ALWAYS_KEPT_BYTES + 2 * heap.peak_bytes, greater(0, heap.usable_bytes / 2 - heap.live_bytes - capacity)));
        if (!(owner = new_block(size_class))) trim_heap(0), owner = new_block(size_class);
    }
    if (owner) {
        owner->count = 1, owner->size = size, owner->dtype = NULL;
        heap.live_bytes += capacity;
        heap.peak_bytes = greater(heap.peak_bytes, heap.live_bytes);
    }
    unlock_heap();
    return owner;
}

static inline int64_t *extents_of(const Owner *owner) { return (int64_t *)(owner->start + round_up(owner->size, sizeof(int64_t))); }

/* Memory that Python imports will see as an array of this type. */
static inline Owner *allocate_typed(int64_t size, void *dtype, int rank, const int64_t *shape) {
    Owner *owner = 0 <= size && size <= heap.usable_bytes ? allocate(size + (rank + 1) * sizeof(int64_t)) : NULL;
    if (!owner) return NULL;
    owner->size = size, owner->dtype = dtype, owner->rank = rank;
    for (int i = 0; i < rank; i++) extents_of(owner)[i] = shape[i];
    return owner;
}

static void destroy(Owner *owner) {
    if (owner->kind != POOLED) {
        if (owner->object) heap.drop_object(owner->object);
        return free(owner);
    }
    lock_heap();
    owner->next_free = heap.free_lists[owner->size_class];
    heap.free_lists[owner->size_class] = owner;
    heap.kept_bytes += capacity_of(owner->size_class);
    heap.live_bytes -= capacity_of(owner->size_class);
    trim_heap(heap.usable_bytes / 8);
    unlock_heap();
}

static inline int has_one_holder(const Owner *owner) { return __atomic_load_n(&owner->count, __ATOMIC_ACQUIRE) == 1; }

static inline void retain(Owner *owner) {
    if (owner) __atomic_add_fetch(&owner->count, 1, __ATOMIC_RELAXED);
}

static inline void release(Owner *owner) {
    if (owner && (has_one_holder(owner) || __atomic_sub_fetch(&owner->count, 1, __ATOMIC_ACQ_REL) == 0)) destroy(owner);
}

/* Whether the one holder of this memory may overwrite it, or give it away. */
static inline int is_exclusive(const Owner *owner) { return owner->kind <= DONATED && has_one_holder(owner); }
