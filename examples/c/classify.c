/* Runs examples/classifier.mlir without Python, from several threads at once, and checks what it gives.

       comp export examples/classifier.mlir -o libclassifier.so
       cc examples/c/classify.c -I. -L. -lclassifier -lm -pthread -Wl,-rpath,. -o classify && ./classify
*/
#include <math.h>
#include <pthread.h>
#include <stdio.h>

#include "classifier.h"

enum { ROWS = 384, FEATURES = 64, CLASSES = 32, THREADS = 4 };
#ifndef CALLS
#define CALLS 200 /* on each thread */
#endif

static float x[ROWS][FEATURES], w[FEATURES][CLASSES], b[CLASSES];
static const classifier_tensor arguments[CLASSIFIER_MAIN_ARGUMENTS] = {{x, NULL}, {w, NULL}, {b, NULL}};

/* Each row of x has one feature, which gives one class a lead of 5. */
static int is_right(const float *probabilities) {
    for (int i = 0; i < ROWS * CLASSES; i++) {
        const double odds = i % CLASSES == i / CLASSES % CLASSES ? exp(5) : 1;
        if (!(fabs(probabilities[i] - odds / (exp(5) + CLASSES - 1)) < 1e-5)) return 0;
    }
    return 1;
}

/* A result whose data is given is written there. */
static void *classify_often(void *succeeded) {
    float probabilities[ROWS * CLASSES];
    classifier_tensor result = {probabilities, NULL};
    for (int call = 0; call < CALLS; call++)
        if (classifier_main(arguments, &result)) return NULL;
    *(int *)succeeded = is_right(probabilities);
    return NULL;
}

int main(void) {
    for (int row = 0; row < ROWS; row++) x[row][row % FEATURES] = 1;
    for (int feature = 0; feature < FEATURES; feature++) w[feature][feature % CLASSES] = 5;

    /* A result whose data is NULL is allocated by the call. */
    classifier_tensor result = {NULL, NULL};
    if (classifier_main(arguments, &result)) {
        fprintf(stderr, "%s\n", classifier_error());
        return 1;
    }
    const float *probabilities = (const float *)result.data;
    printf("%d rows of %d classes; the first is class 0 with probability %.3f\n", (int)result.shape[0],
           (int)result.shape[1], probabilities[0]);
    int all_right = is_right(probabilities);
    classifier_free(&result);

    pthread_t threads[THREADS];
    int succeeded[THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, classify_often, &succeeded[i])) return 1;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        all_right &= succeeded[i];
    }
    puts(all_right ? "all results are right" : "a result is wrong");
    return !all_right;
}
