# cython: language_level=3, cdivision=True
"""The process's thread pool.

A job's tasks are dealt out as one contiguous share per thread, so that a thread meets the same rows in
successive dispatches. A thread eats its share from the front, then steals from the back of the others.
The caller waits for tasks and never for threads: a worker that is asleep or descheduled just loses its share.
"""

from libc.stdint cimport int64_t
from libc.string cimport memset
from posix.signal cimport SIG_SETMASK, sigfillset, sigset_t

from .atomics cimport add, exchange, fence, load, pause, store, swap_if

from .cores import usable_threads

cdef extern from "<pthread.h>" nogil:
    ctypedef unsigned long pthread_t
    int pthread_create(pthread_t *thread, void *attributes, void *(*main)(void *) noexcept nogil, void *argument)
    int pthread_detach(pthread_t thread)
    int pthread_sigmask(int how, const sigset_t *mask, sigset_t *old)
    int pthread_atfork(void *prepare, void *parent, void (*child)() noexcept nogil)

cdef extern from "<fenv.h>" nogil:
    const void *FE_DFL_ENV
    int fesetenv(const void *environment)

cdef extern from "<sched.h>" nogil:
    ctypedef struct cpu_set_t:
        pass
    void CPU_CLR(int cpu, cpu_set_t *cpus)
    int sched_getaffinity(int thread, size_t size, cpu_set_t *cpus)
    int sched_setaffinity(int thread, size_t size, const cpu_set_t *cpus)
    int sched_getcpu()
    int sched_yield()

cdef extern from "<semaphore.h>" nogil:
    ctypedef struct sem_t:
        pass
    int sem_init(sem_t *semaphore, int shared, unsigned value)
    int sem_wait(sem_t *semaphore)
    int sem_post(sem_t *semaphore)

cdef enum:
    MAX_THREADS = 256
    LINE = 128  # words that different threads write lie this far apart
    CLEARED_BYTES = 64  # of each thread's scratch, as hal.dispatch promises
    SPINS_PER_YIELD = 256
    SPIN_NANOSECONDS = 400000  # bridges the serial dispatches and the Python between two parallel ones

cdef struct Worker:
    int64_t share  # the chunks [first, last) that nobody has claimed, as first << 32 | last
    int64_t asleep
    sem_t alarm
    char padding[LINE]

cdef struct Pool:
    int64_t busy
    int threads
    bint started
    char before_job[LINE]
    Job job
    int64_t grain  # tasks per chunk: 1, unless their count needs more than 31 bits
    int active
    int callers_cpu
    char after_job[LINE]
    int64_t unfinished
    char before_workers[LINE]
    Worker workers[MAX_THREADS]  # the first is the calling thread

cdef Pool pool
pool.threads = min(usable_threads(), MAX_THREADS)
pthread_atfork(NULL, NULL, forget_workers)


def threads():
    """How many threads share a dispatch, the caller included."""
    return pool.threads


cdef int thread_count() noexcept nogil:
    return pool.threads


cdef void run(const Job *job) noexcept nogil:
    """Run all of a job's tasks. While another call holds the pool the cores are taken, so this one runs alone."""
    clear_scratch(job, 0)
    if job.tasks == 1 or pool.threads == 1 or exchange(&pool.busy, 1):
        job.kernel(job.args, 0, job.tasks, job.scratch, job.cancel)
        return
    if not pool.started:
        start_workers()
    deal(job)
    work(0)
    cdef int spins = 0
    while load(&pool.unfinished):
        spins = relax(spins)
    store(&pool.busy, 0)


cdef void deal(const Job *job) noexcept nogil:
    cdef int64_t grain = (job.tasks >> 31) + 1
    cdef int64_t chunks = (job.tasks + grain - 1) / grain
    cdef int active = <int>min(chunks, pool.threads)
    cdef int i
    pool.job = job[0]
    pool.grain = grain
    pool.active = active
    pool.callers_cpu = sched_getcpu()
    pool.unfinished = chunks
    for i in range(active):
        store(&pool.workers[i].share, (chunks * i / active) << 32 | chunks * (i + 1) / active)
    fence()  # pairs with the one in `sleep`: it sees its share, or we see it asleep
    for i in range(1, active):
        if load(&pool.workers[i].asleep) and exchange(&pool.workers[i].asleep, 0):
            sem_post(&pool.workers[i].alarm)


cdef void work(int me) noexcept nogil:
    cdef int64_t done = drain(me, me)
    if not done and me:
        return  # without a claim the job may be over, and its fields another's
    cdef int i
    for i in range(1, pool.active):
        done += drain((me + i) % pool.active, me)
    add(&pool.unfinished, -done)


cdef int64_t drain(int owner, int me) noexcept nogil:
    """Claim and run half of what is left of a share until nothing is; count the chunks."""
    cdef int64_t *word = &pool.workers[owner].share
    cdef int64_t share, first, count, done = 0
    while True:
        share = load(word)
        count = (remaining(share) + 1) >> 1
        if count == 0:
            return done
        first = share >> 32 if owner == me else (share & 0xFFFFFFFFU) - count
        if swap_if(word, share, share + (count << 32) if owner == me else share - count):
            if owner == me and me and not done:
                clear_scratch(&pool.job, me)
            pool.job.kernel(pool.job.args, first * pool.grain, min((first + count) * pool.grain, pool.job.tasks),
                            pool.job.scratch + me * pool.job.scratch_stride, pool.job.cancel)
            done += count


cdef inline void clear_scratch(const Job *job, int me) noexcept nogil:
    if job.scratch != NULL:
        memset(job.scratch + me * job.scratch_stride, 0, CLEARED_BYTES)


cdef inline int64_t remaining(int64_t share) noexcept nogil:
    return (share & 0xFFFFFFFFU) - (share >> 32)


cdef inline int relax(int spins) noexcept nogil:
    """Wait a moment. Now and then offer the core, which the thread that we wait for may need."""
    if spins < SPINS_PER_YIELD:
        pause()
        return spins + 1
    sched_yield()
    return 0


cdef void *serve(void *argument) noexcept nogil:
    cdef int me = <int><size_t>argument
    cdef Worker *worker = &pool.workers[me]
    cdef int64_t deadline = 0
    cdef int spins = 0
    fesetenv(FE_DFL_ENV)  # a thread inherits the mode of the one that starts it
    while True:
        if remaining(load(&worker.share)):
            leave_callers_cpu()
            work(me)
            deadline = spins = 0
            continue
        spins = relax(spins)
        if spins:
            continue
        leave_callers_cpu()
        if not deadline:
            deadline = nanoseconds() + SPIN_NANOSECONDS
        elif nanoseconds() > deadline:
            sleep(worker)
            deadline = 0


cdef void leave_callers_cpu() noexcept nogil:
    """Linux likes to wake a thread where its waker runs, and may leave the two there. Move, but stay unpinned."""
    cdef int cpu = sched_getcpu()
    cdef cpu_set_t allowed, others
    if cpu != pool.callers_cpu or sched_getaffinity(0, sizeof(allowed), &allowed):
        return
    others = allowed
    CPU_CLR(cpu, &others)
    if sched_setaffinity(0, sizeof(others), &others) == 0:
        sched_setaffinity(0, sizeof(allowed), &allowed)


cdef void sleep(Worker *worker) noexcept nogil:
    store(&worker.asleep, 1)
    fence()
    if remaining(load(&worker.share)) and exchange(&worker.asleep, 0):
        return
    while sem_wait(&worker.alarm):
        pass


cdef void start_workers() noexcept nogil:
    """A thread that the system refuses is no error: the others steal its share."""
    cdef sigset_t everything, before
    cdef pthread_t thread
    cdef size_t i
    sigfillset(&everything)
    pthread_sigmask(SIG_SETMASK, &everything, &before)  # signals are for Python's threads
    for i in range(1, <size_t>pool.threads):
        sem_init(&pool.workers[i].alarm, 0, 0)
        if pthread_create(&thread, NULL, serve, <void *>i) == 0:
            pthread_detach(thread)
    pthread_sigmask(SIG_SETMASK, &before, NULL)
    pool.started = True


cdef void forget_workers() noexcept nogil:
    """A forked child has no thread but the one that forked."""
    cdef int threads = pool.threads
    memset(&pool, 0, sizeof(pool))
    pool.threads = threads
