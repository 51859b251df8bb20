/* LAPACK has threads of its own. While it works for the pool it is held to one, so that two sets never want the cores. */
#pragma once
#include <pthread.h>

#include "problem.h"

enum { MOST_CALLERS = 64 }; /* that OpenBLAS is usually built with buffers for */

/* The number is the whole process's, so the first call to arrive lowers it and the last to leave restores it. */
static struct {
    int (*get)(void);
    void (*set)(int);
    int holders, usual;
    pthread_mutex_t lock;
} library_threads = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock_library(void) { pthread_mutex_lock(&library_threads.lock); }
static void unlock_library(void) { pthread_mutex_unlock(&library_threads.lock); }

static void control_library_threads(void *get, void *set) {
    library_threads.get = get, library_threads.set = set;
    pthread_atfork(lock_library, unlock_library, unlock_library);
}

static void hold_library_threads(void) {
    if (!library_threads.set) return;
    lock_library();
    if (!library_threads.holders++ && (library_threads.usual = library_threads.get()) > 1) library_threads.set(1);
    unlock_library();
}

static void free_library_threads(void) {
    if (!library_threads.set) return;
    lock_library();
    if (!--library_threads.holders && library_threads.usual > 1) library_threads.set(library_threads.usual);
    unlock_library();
}

/* Runs tasks that call LAPACK. The pool starts no more threads than scratch has parts. */
static void share(const Problem *p, CompKernel kernel, const void *args, int64_t tasks, float task_nanoseconds) {
    char unused[MOST_CALLERS][COMP_CLEARED_BYTES];
    const CompWork work = {kernel, args, tasks, &p->call->call->cancel, unused[0], sizeof unused[0], MOST_CALLERS};
    p->call->threads->run(&work, &task_nanoseconds);
}

#define TASKS(name) \
    static int32_t name(const void *args, int64_t begin, int64_t end, void *scratch, const volatile int32_t *cancel)
