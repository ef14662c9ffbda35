/* Functions of one vector. */
#pragma once

#include "kernels/tiers.h"

#define LOG2_E 1.44269504f

/* The next vector of a row that has `left` floats to go. */
INLINE vec vec_load_upto(const float *from, size_t left) {
    return __builtin_expect(left >= LANES, 1) ? vec_load(from) : vec_load_first(from, left);
}

INLINE void vec_store_upto(float *to, vec v, size_t left) {
    if (__builtin_expect(left >= LANES, 1))
        vec_store(to, v);
    else
        vec_store_first(to, v, left);
}

/* Horner's rule; the constant term comes first. */
INLINE vec vec_polynomial(vec x, const float *coefficients, size_t count) {
    vec sum = vec_all(coefficients[count - 1]);
    UNROLL
    for (size_t i = 2; i <= count; i++)
        sum = vec_fma(sum, x, vec_all(coefficients[count - i]));
    return sum;
}

/* 2^x for x from -127, which gives exactly 0, to 127. The minimax polynomial is within 1e-7. */
INLINE vec vec_exp2_in_range(vec x) {
    static const float fit[] = {1, 0.693146978f, 0.24022242f, 0.0555073375f, 0.00967151667f, 0.00132647387f};
    const float shifter =
        0x1.8p23f + 127; /* adding it rounds x, and leaves the biased exponent in the low bits */
    const vec shifted = x + shifter;
    return vec_polynomial(x - (shifted - shifter), fit, COUNT_OF(fit)) * (vec)((uvec)shifted << 23);
}

/* For any x up to 127. */
INLINE vec vec_exp2(vec x) {
    return vec_exp2_in_range(vec_max(vec_all(-127), x));
}

/* x Phi(x) = max(x, 0) - |x| Q(|x|), with Q the tail of the normal distribution. log2 Q is nearly a parabola;
 * its weighted minimax fit leaves 7e-8 in the result, and past 6 the tail is less than that. */
INLINE vec vec_gelu(vec x) {
    static const float fit[] = {-1,
                                -1.15111166f,
                                -0.459136261f,
                                -0.0527529377f,
                                0.00747754869f,
                                -0.000479466791f,
                                -3.61836789e-05f,
                                6.46731925e-06f};
    const vec size = vec_min(vec_all(6), vec_abs(x));
    const vec tail = vec_exp2_in_range(vec_polynomial(size, fit, COUNT_OF(fit)));
    return vec_fma(-size, tail, vec_max(vec_all(0), x));
}

INLINE vec vec_quick_gelu(vec x) {
    return x / (1 + vec_exp2(vec_min(vec_all(100), x * (-1.702f * LOG2_E))));
}

/* Puts a result where it belongs, in a row that has `left` floats to go. */
INLINE void vec_finish(float *to, vec result, size_t left, epilogue finish) {
    if (finish == EPILOGUE_ADD)
        result += vec_load_upto(to, left);
    else if (finish == EPILOGUE_GELU)
        result = vec_gelu(result);
    else if (finish == EPILOGUE_QUICK_GELU)
        result = vec_quick_gelu(result);
    vec_store_upto(to, result, left);
}
