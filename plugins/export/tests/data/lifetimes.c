/* Loads ./libone.so and ./libtwo.so, which hold examples/classifier.mlir, uses both from several threads and from a
   forked child, and unloads them while those threads live. Many times over, nothing may be left behind. */
#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 12, CALLS = 20 };

typedef struct { void *data; const int64_t *shape; } Tensor;

static struct {
    void *handle;
    int (*main)(const Tensor *, Tensor *);
    void (*free)(Tensor *);
    const char *(*error)(void);
} libraries[2];

static const char *const NAMES[2][4] = {{"./libone.so", "one_main", "one_free", "one_error"},
                                        {"./libtwo.so", "two_main", "two_free", "two_error"}};
static float zeros[384 * 64];
static pthread_barrier_t barrier;

static void use(int which) {
    const Tensor right[] = {{zeros}, {zeros}, {zeros}}, wrong[] = {{zeros}, {zeros}, {zeros, (int64_t[]){7}}};
    for (int call = 0; call < CALLS; call++) {
        Tensor result = {0};
        assert(libraries[which].main(wrong, &result) && !result.data && strstr(libraries[which].error(), "got float32[7]"));
        assert(!libraries[which].main(right, &result) && !*libraries[which].error());
        assert(((float *)result.data)[384 * 32 - 1] == 1.f / 32);
        libraries[which].free(&result);
    }
}

static void *serve(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        use(0), use(1);
        pthread_barrier_wait(&barrier);
    }
    pthread_barrier_wait(&barrier); /* so that it ends after the libraries are gone */
    return NULL;
}

static int thread_count(void) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    while (readdir(tasks)) count++;
    closedir(tasks);
    return count;
}

static void use_in_a_child(void) {
#ifndef __SANITIZE_THREAD__ /* which cannot start threads after a fork */
    int status;
    if (!fork()) use(0), _exit(0);
    assert(wait(&status) > 0 && status == 0);
#endif
}

int main(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, serve, NULL);
    const int usual_threads = thread_count();
    size_t usual_bytes = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 2; i++) {
            assert((libraries[i].handle = dlopen(NAMES[i][0], RTLD_NOW | RTLD_GLOBAL)));
            libraries[i].main = dlsym(libraries[i].handle, NAMES[i][1]);
            libraries[i].free = dlsym(libraries[i].handle, NAMES[i][2]);
            libraries[i].error = dlsym(libraries[i].handle, NAMES[i][3]);
        }
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        use(0), use_in_a_child();
        dlclose(libraries[0].handle);
        use(1);
        dlclose(libraries[1].handle);
        assert(!dlopen(NAMES[0][0], RTLD_NOW | RTLD_NOLOAD) && !dlopen(NAMES[1][0], RTLD_NOW | RTLD_NOLOAD));
        for (int waits = 0; thread_count() != usual_threads; usleep(1000)) assert(waits++ < 10000);
        if (round == 2) usual_bytes = mallinfo2().uordblks;
    }
    assert(mallinfo2().uordblks < usual_bytes + (1 << 16));
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    puts("nothing is left");
}
