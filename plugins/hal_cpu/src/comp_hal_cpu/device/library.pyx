# cython: language_level=3
"""The kernels that come with the device, by the names under which programs dispatch them."""

cdef extern from *:
    """
    #include "kernels/limits.h"
    #include "kernels/sort.h"

    #define REAL float
    #define NAME(name) name##_f32
    #include "kernels/fft.h"

    #define REAL double
    #define NAME(name) name##_f64
    #include "kernels/fft.h"
    """
    void comp_multiply_adds()
    void comp_read_words()
    void comp_sort()
    void comp_top_k()
    void comp_fft_plan_f32()
    void comp_fft_plan_f64()
    void comp_fft_f32()
    void comp_fft_f64()

KERNELS = {
    "comp_multiply_adds": <size_t>comp_multiply_adds,
    "comp_read_words": <size_t>comp_read_words,
    "comp_sort": <size_t>comp_sort,
    "comp_top_k": <size_t>comp_top_k,
    "comp_fft_plan_f32": <size_t>comp_fft_plan_f32,
    "comp_fft_plan_f64": <size_t>comp_fft_plan_f64,
    "comp_fft_f32": <size_t>comp_fft_f32,
    "comp_fft_f64": <size_t>comp_fft_f64,
}
