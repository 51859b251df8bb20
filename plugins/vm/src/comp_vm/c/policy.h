/* The thread pool's decisions: how many threads share some work, who wakes whom, and which tasks each takes next.
   They are pure functions, so that the real pool and its replay make the same ones. */
#pragma once
#include <stdint.h>

enum {
    MAX_THREADS = 256,
    MAX_UNITS = 0xFFFF, /* so that a range of them, and the round that it belongs to, fit one atomic word */
    THREAD_PAYS_NS = 1500,  /* of work, for each spinning thread: a hand-over and back takes up to a microsecond */
    WAKING_PAYS_NS = 40000, /* of work, for each sleeping thread: about how long it takes to arrive */
    CLAIM_PAYS_NS = 1000,   /* of work, for each claim and call of the kernel */
    SPIN_NS = 400000,       /* bridges the serial work, and the Python, between two parallel dispatches */
    WAKE_FAN = 4,           /* thread i wakes the threads from WAKE_FAN * i + 1 on, so none makes many system calls */
};

/* Units are tasks, or as many of them as keeps their number to MAX_UNITS. */
typedef struct { uint32_t first, last; } Units;

/* The tasks [begin, end) on `threads` threads, which claim `least` units or more at a time. */
typedef struct {
    int64_t begin, end;
    uint16_t threads, least;
} __attribute__((packed, aligned(4))) Plan;

/* Work that has come with no gap long enough for the workers to fall asleep. */
typedef struct {
    float nanoseconds;
    int64_t ended;
} Burst;

static inline int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t greater(int64_t a, int64_t b) { return a > b ? a : b; }

static inline int64_t tasks_in_unit(const Plan *plan) { return (plan->end - plan->begin - 1) / MAX_UNITS + 1; }

static inline uint32_t unit_count(const Plan *plan) {
    const int64_t tasks = plan->end - plan->begin;
    return tasks <= MAX_UNITS ? tasks : (tasks - 1) / tasks_in_unit(plan) + 1;
}

/* No one small dispatch pays for waking a thread, but a run of them does. Work of unknown size gets all threads. */
static inline Plan plan_for(int64_t begin, int64_t end, float task_ns, int most, int awake, Burst *burst, int64_t now) {
    Plan plan = {begin, end, lesser(most, end - begin), 1};
    if (!(task_ns > 0)) return plan;
    const float work = task_ns * (end - begin), enough = (float)MAX_THREADS * WAKING_PAYS_NS;
    const float recent = work + (now - burst->ended < SPIN_NS ? burst->nanoseconds : 0);
    burst->nanoseconds = recent < enough ? recent : enough;
    if (work < (float)plan.threads * THREAD_PAYS_NS) plan.threads = greater(1, work * (1.f / THREAD_PAYS_NS));
    plan.threads = lesser(plan.threads, greater(awake, 1 + burst->nanoseconds * (1.f / WAKING_PAYS_NS)));
    if (plan.threads > 1) plan.least = greater(1, unit_count(&plan) * (CLAIM_PAYS_NS / work));
    return plan;
}

/* Contiguous, so that a thread meets the same rows in successive dispatches. */
static inline Units share_of(const Plan *plan, uint32_t owner) {
    const uint32_t units = unit_count(plan);
    return (Units){units * owner / plan->threads, units * (owner + 1) / plan->threads};
}

/* Takes half of what is `left` of a share: its owner from the front, and a thief from the back. */
static inline Units claim(const Plan *plan, Units *left, int is_owner) {
    const uint32_t all = left->last - left->first, count = all < 2u * plan->least ? all : (all + 1) / 2;
    if (is_owner) return left->first += count, (Units){left->first - count, left->first};
    return left->last -= count, (Units){left->last, left->last + count};
}

/* How far from itself a thread looks for tasks next; `threads` or more ends its search. The caller looks everywhere,
   so that no task is left. Workers look in a few places each, or all would read all the others' cache lines. */
static inline int next_distance(int thief, int distance) { return thief && distance ? 2 * distance : distance + 1; }
