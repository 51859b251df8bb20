/* How long a round would take on more cores than there are. Its tasks run and are timed on this thread, and the pool's
   policy is then played on those times. Memory bandwidth, and caches that are not shared, play no part. */
#pragma once
#include "round.h"

/* In nanoseconds, as measured on the real pool. */
typedef struct {
    float transfer; /* of one cache line between cores */
    float waking;   /* what the waker spends */
    float arrival;  /* from then until the sleeper runs */
} ThreadCosts;

enum { TRANSFERS_AT_ONCE = 8 };
static const double NEVER = 1e30;

/* A thread that is not there. Its times count from the start of the round. */
typedef struct {
    double clock, finished;
    Units left;
    int distance, has_arrived, has_claimed;
} Player;

static struct {
    int cores; /* 0 unless rounds are being replayed */
    ThreadCosts costs;
    int64_t saved; /* nanoseconds by which the real clock is ahead of the replay's */
    int64_t awake_from[MAX_THREADS], awake_until[MAX_THREADS];
    double until_unit[MAX_UNITS + 1]; /* the time of all units before each */
} replay;

static int awake_players(int64_t now) {
    int count = 1;
    while (count < replay.cores && now < replay.awake_until[count]) count++;
    return count;
}

/* Runs each share as its owner would, from cleared scratch. Returns what a share's first claim takes beyond its part,
   as for packing an operand. */
static double time_units(const Round *round) {
    double extra = 0;
    for (int owner = 0; owner < round->plan.threads; owner++) {
        const Units share = share_of(&round->plan, owner);
        double first_ns = 0;
        uint32_t first_count = 0;
        clear_scratch(round->scratch);
        for (Units left = share; left.first < left.last;) {
            const Units mine = claim(&round->plan, &left, 1);
            const int64_t start = nanoseconds();
            run_units(round, mine, round->scratch);
            const double spent = nanoseconds() - start;
            for (uint32_t unit = mine.first; unit < mine.last; unit++)
                replay.until_unit[unit + 1] = replay.until_unit[unit] + spent / (mine.last - mine.first);
            if (!first_count) first_ns = spent, first_count = mine.last - mine.first;
        }
        const double later_ns = replay.until_unit[share.last] - replay.until_unit[share.first] - first_ns;
        const uint32_t later_count = share.last - share.first - first_count;
        if (later_count) extra += first_ns - later_ns / later_count * first_count;
    }
    return extra > 0 ? extra / round->plan.threads : 0;
}

static void play_waking(Player *players, int me, int threads, int64_t now) {
    for (int i = WAKE_FAN * me + 1; i < lesser(threads, WAKE_FAN * (me + 1) + 1); i++) {
        if (players[i].clock < NEVER) continue;
        players[me].clock += replay.costs.waking;
        players[i].clock = players[me].clock + replay.costs.arrival;
        replay.awake_from[i] = now + players[i].clock;
    }
}

/* The round's nanoseconds, given those of its units. The thread whose clock is earliest moves next. */
static double play(const Plan *plan, double fresh_start, int64_t now) {
    const int threads = plan->threads;
    const double transfer = replay.costs.transfer;
    Player players[MAX_THREADS];
    for (int i = 0; i < threads; i++) {
        const double seen = greater(transfer * (2 + i / TRANSFERS_AT_ONCE), replay.awake_from[i] - now);
        players[i] = (Player){!i ? transfer : now < replay.awake_until[i] ? seen : NEVER, .left = share_of(plan, i)};
    }
    for (;;) {
        int me = -1;
        for (int i = 0; i < threads; i++)
            if (players[i].distance < threads && (me < 0 || players[i].clock < players[me].clock)) me = i;
        if (me < 0) break;
        Player *player = &players[me];
        Units *left = &players[(me + player->distance) % threads].left;
        if (!player->has_arrived) {
            player->has_arrived = 1;
            play_waking(players, me, threads, now);
        } else if (left->first < left->last) {
            const Units mine = claim(plan, left, !player->distance);
            if (player->distance) player->clock += transfer + (player->has_claimed ? 0 : fresh_start);
            player->clock += replay.until_unit[mine.last] - replay.until_unit[mine.first];
            player->finished = player->clock, player->has_claimed = 1;
        } else {
            player->distance = next_distance(me, player->distance), player->has_claimed = 0;
            if (player->distance < threads && (me || player->distance % TRANSFERS_AT_ONCE == 1)) player->clock += transfer;
        }
    }
    double end = players[0].clock;
    for (int i = 1; i < threads; i++) {
        if (players[i].finished && players[i].finished + transfer > end) end = players[i].finished + transfer;
        replay.awake_until[i] = now + players[i].clock + SPIN_NS;
    }
    return end;
}

/* Like `share_round`, and sets the replay's clock to when the round would have ended. */
static float replay_round(const Round *round) {
    const int64_t start = nanoseconds();
    const double fresh_start = time_units(round), played = play(&round->plan, fresh_start, start - replay.saved);
    const uint32_t own = share_of(&round->plan, 0).last;
    replay.saved += nanoseconds() - start - (int64_t)played;
    return replay.until_unit[own] / own;
}
