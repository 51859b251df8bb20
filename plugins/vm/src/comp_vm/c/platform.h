/* Every call that the runtime makes of Linux beyond POSIX. A port to another system starts with this file.
   It needs _GNU_SOURCE. Other plugins hold a link to it, so it has a guard that works across copies. */
#ifndef COMP_PLATFORM_H
#define COMP_PLATFORM_H
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 1 << 21, LONGEST_PATH = 4096 };

/* The libraries whose routines LLVM calls where the CPU has no instruction. */
#define ROUTINE_LIBRARIES "libm.so.6 libgcc_s.so.1"

static inline int64_t round_up(int64_t size, int64_t unit) { return (size + unit - 1) / unit * unit; }

static inline void prefer_huge_pages(void *start, int64_t size) { madvise(start, size, MADV_HUGEPAGE); }

static inline int64_t physical_bytes(void) { return (int64_t)sysconf(_SC_PAGE_SIZE) * sysconf(_SC_PHYS_PAGES); }

static inline int allowed_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
}

static inline int current_core(void) { return sched_getcpu(); }

/* Moves this thread to another core, and leaves it unpinned. */
static inline void leave_core(int core) {
    cpu_set_t allowed, others;
    if (sched_getaffinity(0, sizeof allowed, &allowed)) return;
    others = allowed;
    CPU_CLR(core, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

/* The lowest address of the stack that this thread runs on; NULL if it is on one of its own making, as coroutines are. */
static inline char *stack_floor(void) {
    pthread_attr_t attributes;
    void *floor;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes)) return NULL;
    pthread_attr_getstack(&attributes, &floor, &size);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)floor < size ? floor : NULL;
}

/* What the control groups around this process allow it; INT64_MAX where they set no limit. */
typedef struct { int64_t cores, bytes; } GroupLimits;

/* The first or second number in a group's file, or 0. */
static inline int64_t group_number(const char *root, const char *mount, const char *group, const char *name, int position) {
    char path[2 * LONGEST_PATH];
    long long numbers[2] = {0};
    snprintf(path, sizeof path, "%s/sys/fs/cgroup/%s%s/%s", root, mount, group, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    const int count = fscanf(file, "%lld %lld", numbers, numbers + 1);
    fclose(file);
    return position < count ? numbers[position] : 0;
}

static inline void tighten(int64_t *limit, int64_t amount, int64_t unit) {
    if (amount > 0 && unit > 0 && (amount - 1) / unit < *limit) *limit = (amount - 1) / unit + 1;
}

/* Looks from the process's own groups, of version 1 or 2, up to the top. `root` is "" outside tests. */
static inline GroupLimits group_limits(const char *root) {
    GroupLimits limits = {INT64_MAX, INT64_MAX};
    char line[LONGEST_PATH];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    while (file && fgets(line, sizeof line, file)) { /* number:controllers:/group */
        char *names = strchr(line, ':'), *group = names ? strchr(++names, ':') : NULL;
        if (!group) continue;
        *group++ = 0, group[strcspn(group, "\n")] = 0;
        for (char *end = strchr(group, 0); end; end = strrchr(group, '/')) {
            *end = 0;
#define NUMBER(mount, name, position) group_number(root, mount, group, name, position)
            if (!*names) tighten(&limits.cores, NUMBER("", "cpu.max", 0), NUMBER("", "cpu.max", 1));
            if (!*names) tighten(&limits.bytes, NUMBER("", "memory.max", 0), 1);
            if (strstr(names, "cpu") && strcmp(names, "cpuset"))
                tighten(&limits.cores, NUMBER("cpu", "cpu.cfs_quota_us", 0), NUMBER("cpu", "cpu.cfs_period_us", 0));
            if (strstr(names, "memory")) tighten(&limits.bytes, NUMBER("memory", "memory.limit_in_bytes", 0), 1);
#undef NUMBER
        }
    }
    if (file) fclose(file);
    return limits;
}

#endif
