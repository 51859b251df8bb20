/* The custom calls as an exported library has them, over the system's LAPACK. */
#pragma once
#include "batch.h"

/* Each is NULL unless the system's LAPACK is that library. */
#define CONTROLS(get, set) extern int get(void) __attribute__((weak)); extern void set(int) __attribute__((weak));
CONTROLS(openblas_get_num_threads, openblas_set_num_threads)
CONTROLS(flexiblas_get_num_threads, flexiblas_set_num_threads)
CONTROLS(MKL_Get_Max_Threads, MKL_Set_Num_Threads)

__attribute__((constructor)) static void find_library_threads(void) {
    if (flexiblas_set_num_threads) control_library_threads(flexiblas_get_num_threads, flexiblas_set_num_threads);
    else if (openblas_set_num_threads) control_library_threads(openblas_get_num_threads, openblas_set_num_threads);
    else if (MKL_Set_Num_Threads) control_library_threads(MKL_Get_Max_Threads, MKL_Set_Num_Threads);
}
