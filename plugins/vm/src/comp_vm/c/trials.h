/* Whether short dispatches gain from threads at all. Between distant cores their data takes longer to move than to
   compute, and no description of the machine tells: a virtual one moves its cores while a program runs.
   So now and then the other way is tried, and each place that launches a kernel is compared with itself. */
#pragma once
#include <stdint.h>

enum {
    SHORT_WORK_NS = 200000,   /* longer work is always shared */
    SETTLING_NS = 300000,     /* at the start of a trial, while threads wake and data moves, nothing counts */
    TRIAL_NS = 1000000,
    FIRST_PAUSE_NS = 4000000, /* between trials; it doubles with each that changes nothing ... */
    MOST_DOUBLINGS = 4,       /* ... until they take under 2% of the time */
    ALONE_MARGIN_PERCENT = 10,
    OUTLIER_RATIO = 4,        /* so that one descheduled thread decides nothing */
    PLACES = 1024,
};

typedef struct {
    int is_alone, doublings; /* the verdict, and how often it was confirmed */
    float spent_ns;          /* in short dispatches, since the last trial ended */
    float tried_ns, usual_ns;
    struct { const void *key; float usual_ns; } places[PLACES];
} Trials;

static inline float into_trial(const Trials *t) { return t->spent_ns - (float)((int64_t)FIRST_PAUSE_NS << t->doublings); }

static inline int runs_alone(const Trials *t) { return t->is_alone != (into_trial(t) >= 0); }

static inline void end_trial(Trials *t) {
    const float alone = t->is_alone ? t->usual_ns : t->tried_ns, shared = t->is_alone ? t->tried_ns : t->usual_ns;
    const int is_alone = alone * (100 + ALONE_MARGIN_PERCENT) < shared * 100;
    t->doublings = is_alone != t->is_alone ? 0 : t->doublings + (t->doublings < MOST_DOUBLINGS);
    t->is_alone = is_alone;
    t->spent_ns = t->tried_ns = t->usual_ns = 0;
}

/* A short dispatch ran as `runs_alone` said. `ns` includes the serial work before it, which shared data slows too. */
static inline void note_short_work(Trials *t, const void *key, float ns) {
    __auto_type place = &t->places[((uintptr_t)key * 0x9E3779B97F4A7C15u >> 32) % PLACES];
    const float progress = into_trial(t), usual = place->usual_ns;
    t->spent_ns += ns;
    if (progress < 0) {
        place->usual_ns = place->key == key && ns > usual * 1.25f ? usual * 1.25f : ns; /* a stall is not usual */
        place->key = key;
    } else if (progress >= SETTLING_NS && place->key == key) {
        t->tried_ns += ns < usual * OUTLIER_RATIO ? ns : usual * OUTLIER_RATIO;
        t->usual_ns += usual < ns * OUTLIER_RATIO ? usual : ns * OUTLIER_RATIO;
    }
    if (into_trial(t) >= TRIAL_NS) end_trial(t);
}
