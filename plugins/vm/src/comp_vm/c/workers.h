/* The pool's threads, and how they share one round of work.

   The caller writes one cache line, which the workers watch. Each thread eats its own share from the front, then steals
   from the back of others'. What is left of a share and what its owner has finished lie in a line of the owner's, so no
   word is written by all. The caller waits for tasks and never for threads: one that is late just loses its share. */
#pragma once
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>

#include "floats.h"
#include "platform.h"
#include "round.h"

#define OWN_LINE __attribute__((aligned(128))) /* processors fetch lines in pairs */
#define LOAD_WORD(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define STORE_WORD(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)

enum { SPINS_PER_YIELD = 256, ROUNDS_PER_RENEWAL = 1 << 30 };

/* The high half of `left` and `finished` is a round's number. With an older one, the share is untouched. */
typedef struct {
    uint64_t left;     /* first << 16 | last */
    uint64_t finished; /* units, stolen ones too */
    sem_t alarm;
    pthread_t thread;
    int is_running;
} OWN_LINE Worker;

static struct {
    Round round OWN_LINE;
    uint64_t asleep[MAX_THREADS / 64] OWN_LINE; /* a bit for each thread */
    int callers_cpu, started, is_ending;
    uint32_t rest_after; /* a round's number */
    Worker workers[MAX_THREADS]; /* the first is the calling thread */
} team;

/* Wait a moment. Now and then offer the core, which the thread that we wait for may need. */
static inline int relax(int spins) {
    if (spins == SPINS_PER_YIELD) return sched_yield(), 0;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
    return spins + 1;
}

/* How many threads come before the first that sleeps. Later ones have had less work, so they fall asleep sooner. */
static inline int awake_workers(void) {
    for (int word = 0; 64 * word <= team.started; word++) {
        const uint64_t asleep = LOAD_WORD(&team.asleep[word]);
        if (asleep) return 64 * word + __builtin_ctzll(asleep);
    }
    return team.started + 1;
}

/* Whether the thread was asleep. Whoever hears yes must get it going. */
static inline int mark_awake(int thread) {
    uint64_t *word = &team.asleep[thread / 64], bit = 1ull << thread % 64;
    return __atomic_load_n(word, __ATOMIC_SEQ_CST) & bit && __atomic_fetch_and(word, ~bit, __ATOMIC_SEQ_CST) & bit;
}

static inline void wake_helpers(int me, int threads) {
    for (int i = WAKE_FAN * me + 1; i < lesser(threads, WAKE_FAN * (me + 1) + 1); i++)
        if (mark_awake(i)) sem_post(&team.workers[i].alarm);
}

/* Runs what is left of one share, and adds its units to `done`. */
static inline uint32_t drain(const Round *round, int owner, int me, uint32_t done) {
    uint64_t *word = &team.workers[owner].left, seen = LOAD_WORD(word);
    char *scratch = round->scratch ? round->scratch + me * round->scratch_stride : NULL;
    for (;;) {
        const int32_t age = round->number - (uint32_t)(seen >> 32);
        Units left = age ? share_of(&round->plan, owner) : (Units){seen >> 16 & MAX_UNITS, seen & MAX_UNITS};
        if (age < 0 || left.first == left.last) return done;
        const Units mine = claim(&round->plan, &left, owner == me);
        const uint64_t rest = (uint64_t)round->number << 32 | left.first << 16 | left.last;
        if (!__atomic_compare_exchange_n(word, &seen, rest, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) continue;
        if (me && !done) clear_scratch(scratch); /* only a claim shows that the round is not over */
        run_units(round, mine, scratch);
        done += mine.last - mine.first;
        seen = LOAD_WORD(word);
    }
}

static void help(const Round *round, int me) {
    const int threads = round->plan.threads;
    uint32_t done = 0;
    for (int distance = 0; distance < threads; distance = next_distance(me, distance)) {
        const uint32_t before = done;
        done = drain(round, (me + distance) % threads, me, done);
        if (done > before) STORE_WORD(&team.workers[me].finished, (uint64_t)round->number << 32 | done);
    }
}

/* Linux likes to wake a thread where its waker runs, and may leave the two there. Move, but stay unpinned. */
static void leave_callers_cpu(void) {
    const int cpu = current_core();
    if (cpu == LOAD_WORD(&team.callers_cpu)) leave_core(cpu);
}

/* Either the thread sees the next round here, or that round sees it asleep. */
static void sleep_unless_called(int me, uint32_t seen) {
    __atomic_fetch_or(&team.asleep[me / 64], 1ull << me % 64, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&team.round.number, __ATOMIC_SEQ_CST) != seen && mark_awake(me)) return;
    while (sem_wait(&team.workers[me].alarm)) {}
}

/* A word at a time, since the caller may be writing the next round. Whoever sees a new word sees its odd number too. */
static inline void copy_round(Round *target, const Round *source) {
    typedef uint64_t __attribute__((may_alias)) Word;
    for (size_t i = 0; i < sizeof(Round) / sizeof(Word); i++) STORE_WORD((Word *)target + i, LOAD_WORD((const Word *)source + i));
}

/* Copies the round, unless it has been `seen` or is being written. */
static inline int read_round(Round *round, uint32_t seen) {
    const uint32_t number = LOAD_WORD(&team.round.number);
    if (number == seen || number % 2) return 0;
    copy_round(round, &team.round);
    return LOAD_WORD(&team.round.number) == number;
}

static void *serve(void *number) {
    const int me = (intptr_t)number;
    uint32_t seen = 0;
    int64_t deadline = 0;
    comp_enter_ieee(); /* a thread inherits the mode of the one that starts it */
    for (int spins = 0;;) {
        Round round;
        if (read_round(&round, seen)) {
            seen = round.number;
            if (me < round.plan.threads) {
                __builtin_prefetch(round.args);
                leave_callers_cpu();
                wake_helpers(me, round.plan.threads);
                help(&round, me);
                deadline = spins = 0;
            }
        }
        if ((spins = relax(spins))) continue;
        if (LOAD_WORD(&team.is_ending)) return NULL;
        leave_callers_cpu();
        if (!deadline) deadline = nanoseconds() + SPIN_NS;
        if (nanoseconds() > deadline || LOAD_WORD(&team.rest_after) == seen) sleep_unless_called(me, seen), deadline = 0;
    }
}

/* A thread that the system refuses is no error: the others steal its share. */
static void start_workers(int threads) {
    sigset_t everything, before;
    sigfillset(&everything);
    pthread_sigmask(SIG_SETMASK, &everything, &before); /* signals are for the application's threads */
    while (team.started < threads - 1) {
        const intptr_t number = ++team.started;
        Worker *worker = &team.workers[number];
        sem_init(&worker->alarm, 0, 0);
        worker->is_running = pthread_create(&worker->thread, NULL, serve, (void *)number) == 0;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Before their code is unloaded. No round may be running. */
static inline void stop_workers(void) {
    STORE_WORD(&team.is_ending, 1);
    for (int i = 1; i <= team.started; i++) sem_post(&team.workers[i].alarm);
    for (int i = 1; i <= team.started; i++)
        if (team.workers[i].is_running) pthread_join(team.workers[i].thread, NULL);
    memset(&team, 0, sizeof team);
}

static void publish(Round *round) {
    const uint32_t last = team.round.number;
    if (last % ROUNDS_PER_RENEWAL == 0) /* so that no number in a word gets old enough to wrap */
        for (int i = 0; i < MAX_THREADS; i++) team.workers[i].left = team.workers[i].finished = (uint64_t)last << 32;
    const int cpu = current_core();
    if (cpu != team.callers_cpu) STORE_WORD(&team.callers_cpu, cpu);
    STORE_WORD(&team.round.number, round->number = last + 1);
    copy_round(&team.round, round);
    __atomic_store_n(&team.round.number, round->number = last + 2, __ATOMIC_SEQ_CST);
}

/* Runs a round with the workers. Returns the time of one unit on this thread, or 0 if all its own were stolen. */
static float share_round(Round *round) {
    const int threads = round->plan.threads;
    publish(round);
    if (team.started < threads - 1) start_workers(threads);
    wake_helpers(0, threads);
    const int64_t start = nanoseconds();
    uint32_t done = drain(round, 0, 0, 0);
    for (int i = 1; i < threads; i++) __builtin_prefetch(&team.workers[i]);
    const float unit_ns = done ? (float)(nanoseconds() - start) / done : 0;
    for (int i = 1; i < threads; i = next_distance(0, i)) done = drain(round, i, 0, done);
    for (int spins = 0;; spins = relax(spins)) {
        uint32_t total = done;
        for (int i = 1; i < threads; i++) {
            const uint64_t finished = LOAD_WORD(&team.workers[i].finished);
            total += finished >> 32 == round->number ? (uint32_t)finished : 0;
        }
        if (total == unit_count(&round->plan)) return unit_ns;
    }
}
