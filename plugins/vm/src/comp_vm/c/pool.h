/* The process's thread pool: `CompThreads`, and the measure of its costs. */
#pragma once
#include <stdlib.h>

#include "replay.h"
#include "trials.h"
#include "workers.h"

static struct {
    int size, busy;
    Burst burst;
} OWN_LINE pool = {1};

static Trials trials OWN_LINE;

/* The real time, less what replayed rounds would have saved. */
static int64_t pool_clock(void) { return nanoseconds() - replay.saved; }

static int32_t pool_count(void) { return LOAD_WORD(&pool.busy) ? 1 : replay.cores ? replay.cores : pool.size; }

static void pool_rest(void) { STORE_WORD(&team.rest_after, LOAD_WORD(&team.round.number)); }

static inline Plan plan_now(const CompWork *work, int64_t begin, float task_ns, int64_t now) {
    if (replay.cores) return plan_for(begin, work->tasks, task_ns, replay.cores, awake_players(now), &pool.burst, now);
    const int most = work->scratch ? lesser(pool.size, work->scratch_parts) : pool.size;
    return plan_for(begin, work->tasks, task_ns, most, awake_workers(), &pool.burst, now);
}

/* Returns the time of one task. */
static float run_as_planned(const CompWork *work, float task_ns, Plan plan, int64_t start) {
    if (plan.threads == 1) { /* The guess may be out of date, as when shapes are dynamic, so one task goes first. */
        work->kernel(work->args, 0, 1, work->scratch, work->cancel);
        const int64_t now = pool_clock();
        plan.begin = 1;
        if (now - start > WAKING_PAYS_NS + 2 * task_ns) plan = plan_now(work, 1, now - start, now);
    }
    if (plan.threads == 1) {
        work->kernel(work->args, 1, work->tasks, work->scratch, work->cancel);
        pool.burst.ended = pool_clock();
        return (float)(pool.burst.ended - start) / work->tasks;
    }
    Round round = {0, plan, work->kernel, work->args, work->cancel, work->scratch, work->scratch_stride};
    const float unit_ns = replay.cores ? replay_round(&round) : share_round(&round);
    pool.burst.ended = pool_clock();
    return unit_ns ? unit_ns / tasks_in_unit(&plan) : task_ns;
}

static void run_held(const CompWork *work, float *task_ns) {
    const int64_t start = pool_clock(), since = start - pool.burst.ended < SHORT_WORK_NS ? pool.burst.ended : start;
    Plan plan = plan_now(work, 0, *task_ns, start);
    const float work_ns = *task_ns * work->tasks;
    const int is_short = !replay.cores && work_ns > 0 && work_ns < SHORT_WORK_NS;
    if (is_short && runs_alone(&trials)) plan.threads = 1;
    *task_ns = run_as_planned(work, *task_ns, plan, start);
    if (is_short) note_short_work(&trials, task_ns, pool.burst.ended - since);
}

/* While another call holds the pool the cores are taken, so this one runs alone. */
static void pool_run(const CompWork *work, float *task_ns) {
    if (work->tasks <= 0) return;
    clear_scratch(work->scratch);
    if (work->tasks == 1 || pool_count() == 1 || __atomic_exchange_n(&pool.busy, 1, __ATOMIC_ACQUIRE)) {
        work->kernel(work->args, 0, work->tasks, work->scratch, work->cancel);
        return;
    }
    run_held(work, task_ns);
    STORE_WORD(&pool.busy, 0);
}

static const CompThreads pool_threads = {pool_run, pool_count, pool_rest};

/* A forked child has no thread but the one that forked. */
static void pool_forget_workers(void) {
    memset(&team, 0, sizeof team);
    pool.busy = 0;
}

static void pool_hold(void) {
    while (__atomic_exchange_n(&pool.busy, 1, __ATOMIC_ACQUIRE)) sched_yield();
}

/* The cores in the affinity mask, capped by the cgroup's quota and by COMP_THREADS; 0 if that is no positive number. */
static int pool_usable_size(void) {
    static int64_t quota; /* reading it takes a good part of a small compile's time */
    quota = quota ?: group_limits("").cores;
    const int cores = lesser(lesser(allowed_cores(), MAX_THREADS), quota);
    const char *cap = getenv("COMP_THREADS"), *spaces = " \t\r\n";
    if (!cap || !cap[strspn(cap, spaces)]) return cores;
    char *rest;
    const long long most = strtoll(cap, &rest, 10);
    return most < 1 || rest[strspn(rest, spaces)] ? 0 : lesser(cores, most);
}

/* `cores` of 0 runs rounds for real. */
static void pool_configure(int size, int cores, ThreadCosts costs) {
    pool_hold();
    pool.size = lesser(size, MAX_THREADS), replay.cores = lesser(cores, MAX_THREADS), replay.costs = costs;
    memset(&trials, 0, sizeof trials);
    memset(replay.awake_until, 0, sizeof replay.awake_until);
    STORE_WORD(&pool.busy, 0);
}

typedef struct {
    int64_t caller_started;
    int worker_started OWN_LINE;
} Meeting;

/* The caller's task lasts until a worker has started the other, or it is clear that none will. */
static int32_t meet(const void *args, int64_t begin, int64_t end, void *scratch, const volatile int32_t *cancel) {
    Meeting *meeting = (Meeting *)args;
    if (begin) return STORE_WORD(&meeting->worker_started, 1), 0;
    meeting->caller_started = nanoseconds();
    for (int spins = 0; !LOAD_WORD(&meeting->worker_started);)
        if (!(spins = relax(spins)) && nanoseconds() > meeting->caller_started + 10 * SPIN_NS) break;
    return 0;
}

/* One round of two empty tasks on two threads: the nanoseconds until the caller's task starts, and until the end. */
static void pool_time_meeting(int64_t *until_start, int64_t *until_end) {
    Meeting meeting = {0};
    Round round = {0, {0, 2, 2, 1}, meet, &meeting};
    pool_hold();
    const int64_t start = nanoseconds();
    share_round(&round);
    *until_end = nanoseconds() - start, *until_start = greater(meeting.caller_started - start, 0);
    STORE_WORD(&pool.busy, 0);
}
