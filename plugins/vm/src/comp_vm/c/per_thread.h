/* A block of memory for each thread that asks. Unlike `__thread`, all can be freed when their library is unloaded. */
#ifndef COMP_PER_THREAD_H
#define COMP_PER_THREAD_H
#include <pthread.h>
#include <stdlib.h>

/* The start of each block. When its thread ends, the block is emptied and waits for another. */
typedef struct Held {
    struct Held *next;
    void (*empty)(void *block);
    int is_taken;
} Held;

typedef struct {
    size_t size;
    void (*empty)(void *block);
    pthread_key_t key;
    Held *all;
} PerThread;

static void give_up_block(void *block) {
    Held *held = block;
    held->empty(block);
    __atomic_store_n(&held->is_taken, 0, __ATOMIC_RELEASE);
}

/* Whether it could be opened. */
static inline int open_per_thread(PerThread *blocks) { return pthread_key_create(&blocks->key, give_up_block) == 0; }

static inline void close_per_thread(PerThread *blocks) {
    pthread_key_delete(blocks->key);
    for (Held *held; (held = blocks->all); free(held)) blocks->all = held->next, held->empty(held);
}

static void *take_block(PerThread *blocks) {
    Held *held = __atomic_load_n(&blocks->all, __ATOMIC_ACQUIRE);
    while (held && __atomic_exchange_n(&held->is_taken, 1, __ATOMIC_ACQUIRE)) held = held->next;
    if (!held) {
        if (!(held = calloc(1, blocks->size))) return NULL;
        held->empty = blocks->empty, held->is_taken = 1;
        while (!__atomic_compare_exchange_n(&blocks->all, &held->next, held, 1, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {}
    }
    pthread_setspecific(blocks->key, held);
    return held;
}

/* This thread's block, which starts as zeros or emptied; NULL if memory is short. */
static inline void *own_block(PerThread *blocks) { return pthread_getspecific(blocks->key) ?: take_block(blocks); }

#endif
