/* The runtime of an exported library. The first call loads it: it picks the program for this CPU, and runs that
   program's initializers. Unloading gives back every thread and byte. */
#pragma once
#include "boundary.h"
#include "pool.h"
#include "processor.h"

const CompThreads comp_threads = {pool_run, pool_count, pool_rest};

static struct {
    pthread_rwlock_t use;    /* calls read-lock it, so that it is not unloaded under them when the process exits */
    pthread_mutex_t loading;
    const Program *program;  /* NULL until it is loaded */
    enum { CLOSED, OPEN, OUT_OF_KEYS } state;
} library = {PTHREAD_RWLOCK_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void open_once(void) {
    open_heap(group_limits("").bytes, NULL);
    pthread_atfork(NULL, NULL, pool_forget_workers);
}

static int open_runtime(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_once);
    if (!open_per_thread(&messages)) return OUT_OF_KEYS;
    return open_per_thread(&scratches) ? OPEN : (close_per_thread(&messages), OUT_OF_KEYS);
}

static const Feature *first_lacking(const Feature *feature) {
    while (feature->name && has_feature(feature->leaf, feature->word, feature->bit, feature->state)) feature++;
    return feature->name ? feature : NULL;
}

static const Program *choose_program(void) {
    const Program *const *program = comp_programs;
    while (program[1] && first_lacking(program[0]->features)) program++;
    const Feature *lacking = first_lacking(program[0]->features);
    if (!lacking) return *program;
    fail("the program needs CPU features that this machine lacks: %s", lacking->name);
    while ((lacking = first_lacking(lacking + 1))) fail(", %s", lacking->name);
    return NULL;
}

/* Constants are READ_ONLY, and stay. */
static void clear_variables(const Program *program) {
    for (Register *global = program->globals; global < program->globals + program->global_count; global++)
        if (global->owner && global->owner->kind != READ_ONLY) put(global, 0, NULL);
}

/* After a failure, the next call tries again. */
static const Program *load(void) {
    if (library.state != OPEN) STORE_WORD(&library.state, open_runtime());
    if (library.state != OPEN) return NULL;
    forget_failure();
    const int threads = pool_usable_size();
    if (!threads) return fail("COMP_THREADS must be a positive whole number, got '%s'", getenv("COMP_THREADS")), NULL;
    pool_configure(threads, 0, (ThreadCosts){0});
    const Program *program = choose_program();
    for (int i = 0; program && program->initializers[i]; i++)
        if (call_function(&(Function){"", program->initializers[i]}, NULL, NULL)) return clear_variables(program), NULL;
    return program;
}

static const Program *loaded_program(void) {
    const Program *program = LOAD_WORD(&library.program);
    if (program) return program;
    pthread_mutex_lock(&library.loading);
    STORE_WORD(&library.program, program = library.program ?: load());
    pthread_mutex_unlock(&library.loading);
    return program;
}

__attribute__((destructor)) static void unload(void) {
    if (pthread_rwlock_trywrlock(&library.use)) return;
    if (library.state == OPEN) {
        if (library.program) clear_variables(library.program);
        STORE_WORD(&library.program, NULL), STORE_WORD(&library.state, CLOSED);
        stop_workers();
        close_per_thread(&scratches), close_per_thread(&messages);
        shrink_heap(0);
    }
    pthread_rwlock_unlock(&library.use);
}

int comp_call(int function, const Tensor *arguments, Tensor *results) {
    const uint64_t callers_mode = comp_enter_ieee();
    pthread_rwlock_rdlock(&library.use);
    const Program *program = loaded_program();
    if (program) forget_failure();
    const int failed = !program || call_function(&program->functions[function], arguments, results);
    pthread_rwlock_unlock(&library.use);
    comp_leave_ieee(callers_mode);
    return failed;
}

const char *comp_error(void) {
    const int state = LOAD_WORD(&library.state);
    if (state != OPEN) return state == CLOSED ? "" : "the process has no key left for thread-specific data";
    const Message *message = own_block(&messages);
    return message ? message->text : "out of memory";
}
