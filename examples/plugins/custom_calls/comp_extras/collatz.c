#include <stdint.h>

/* (tensor<i32>) -> tensor<i32>: the steps that a positive number takes to reach 1. */
int collatz(void **arguments, void **results) {
    int64_t n = *(const int32_t *)arguments[0];
    int32_t steps = 0;
    if (n < 1) return 1;
    for (; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    *(int32_t *)results[0] = steps;
    return 0;
}
