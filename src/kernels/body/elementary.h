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

#define EACH(i, count) UNROLL for (size_t i = 0; (i) < (count); (i)++)

/* The functions below are long chains of steps that each wait for the last. They take a strip of vectors
 * through each step together, in place, which keeps the pipes full. */
enum { PANEL = TILE_VECTORS * LANES };
typedef vec strip[TILE_VECTORS];
#define EACH_VECTOR(j) EACH (j, TILE_VECTORS)

/* Horner's rule; the constant term comes first. */
INLINE void strip_polynomial(strip x, const float *coefficients, size_t count) {
    strip sum;
    EACH_VECTOR (j)
        sum[j] = vec_all(coefficients[count - 1]);
    EACH (i, count - 1)
        EACH_VECTOR (j)
            sum[j] = vec_fma(sum[j], x[j], vec_all(coefficients[count - 2 - i]));
    EACH_VECTOR (j)
        x[j] = sum[j];
}

/* 2^x for x up to 127; from -127 down it is exactly 0. The minimax polynomial is within 1e-7. */
INLINE void strip_exp2(strip x) {
    static const float fit[] = {1, 0.693146978f, 0.24022242f, 0.0555073375f, 0.00967151667f, 0.00132647387f};
    const float shifter =
        0x1.8p23f + 127; /* adding it rounds, and leaves the biased exponent in the low bits */
    strip shifted;
    EACH_VECTOR (j) {
        x[j] = vec_max(vec_all(-127), x[j]);
        shifted[j] = x[j] + shifter;
        x[j] -= shifted[j] - shifter;
    }
    strip_polynomial(x, fit, COUNT_OF(fit));
    EACH_VECTOR (j)
        x[j] *= (vec)((uvec)shifted[j] << 23);
}

/* x Phi(x) = max(x, 0) - |x| Q(|x|), with Q the tail of the normal distribution. Q's eighth root is smooth
 * enough for a weighted minimax polynomial, which leaves 3e-7 in Q and 1.1e-7 in the result; past 6 the tail
 * is far less. */
INLINE void strip_gelu(strip x) {
    static const float fit[] = {0.917004049f,     -0.091457814f,   -0.0319265239f,
                                -0.000674753974f, 0.00150706386f,  3.28164315e-05f,
                                -5.97999751e-05f, 7.40520636e-06f, -2.90974754e-07f};
    strip size, tail;
    EACH_VECTOR (j)
        tail[j] = size[j] = vec_min(vec_all(6), vec_abs(x[j]));
    strip_polynomial(tail, fit, COUNT_OF(fit));
    EACH (squaring, 3)
        EACH_VECTOR (j)
            tail[j] *= tail[j];
    EACH_VECTOR (j)
        x[j] = vec_fma(-size[j], tail[j], vec_max(vec_all(0), x[j]));
}

/* x sigmoid(a x + b x^3) */
INLINE void strip_gate(strip x, float a, float b) {
    strip power;
    EACH_VECTOR (j) {
        const vec slope =
            b == 0 ? vec_all(-a * LOG2_E) : vec_fma(x[j] * x[j], vec_all(-b * LOG2_E), vec_all(-a * LOG2_E));
        power[j] = vec_min(vec_all(100), x[j] * slope);
    }
    strip_exp2(power);
    EACH_VECTOR (j)
        x[j] /= 1 + power[j];
}

INLINE void strip_activate(strip x, epilogue finish) {
    switch (finish) {
    case EPILOGUE_STORE:
    case EPILOGUE_ADD:
        break;
    case EPILOGUE_GELU:
        strip_gelu(x);
        break;
    case EPILOGUE_QUICK_GELU:
        strip_gate(x, 1.702f, 0);
        break;
    case EPILOGUE_GELU_TANH: /* (1 + tanh(u)) / 2 is sigmoid(2 u), and u is sqrt(2 / pi) (x + 0.044715 x^3) */
        strip_gate(x, 1.59576912f, 0.0713548163f);
        break;
    case EPILOGUE_RELU:
        EACH_VECTOR (j)
            x[j] = vec_max(vec_all(0), x[j]);
        break;
    }
}

/* Puts the first `count` results, at most a panel, where they belong. */
INLINE void finish_vectors(float *to, strip results, size_t count, epilogue finish) {
    strip_activate(results, finish);
    EACH_VECTOR (j) {
        if (j * LANES >= count)
            break;
        if (finish == EPILOGUE_ADD)
            results[j] += vec_load_upto(to + j * LANES, count - j * LANES);
        vec_store_upto(to + j * LANES, results[j], count - j * LANES);
    }
}

#ifndef HAS_PAIRED
#define HAS_PAIRED(format) 0
#endif
#ifndef HAS_INTEGERS
#define HAS_INTEGERS 0
#define I8_OFFSET 0
#endif
#ifndef I8_PEAK
#define I8_PEAK 127
#endif

#define HAS_FORMAT(format)                                                                                   \
    (((format) < FORMAT_I16 || HAS_INTEGERS) && ((format) % 2 == 0 || HAS_PAIRED(format)))
#define IF_FORMAT(constant, format, function, ...)                                                           \
    HAS_FORMAT(constant) && (format) == (constant) ? function(constant, __VA_ARGS__)

/* function(format, ...), compiled once for each format that this instruction set has. */
#define WITH_CONSTANT_FORMAT(...)                                                                            \
    (IF_FORMAT(FORMAT_I8_PAIRED, __VA_ARGS__)                                                                \
     : IF_FORMAT(FORMAT_I8, __VA_ARGS__)                                                                     \
     : IF_FORMAT(FORMAT_I16_PAIRED, __VA_ARGS__)                                                             \
     : IF_FORMAT(FORMAT_I16, __VA_ARGS__)                                                                    \
     : IF_FORMAT(FORMAT_F32_PAIRED, __VA_ARGS__)                                                             \
     : IF_FORMAT(FORMAT_F32, __VA_ARGS__)                                                                    \
     : __builtin_unreachable())

/* function(vectors, ...) for the first panel of so many columns, compiled once for each width. */
#define WITH_CONSTANT_VECTORS(cols, function, ...)                                                           \
    ((cols) > PANEL - LANES                   ? function(TILE_VECTORS, __VA_ARGS__)                          \
     : TILE_VECTORS > 2 && (cols) > 2 * LANES ? function(TILE_VECTORS - 1, __VA_ARGS__)                      \
     : TILE_VECTORS > 2 && (cols) > LANES     ? function(2, __VA_ARGS__)                                     \
                                              : function(1, __VA_ARGS__))

/* Adds the dot product of each word of a and b to its lane of the sums. */
INLINE vec multiply_add(operand_format format, vec sum, vec a, vec b) {
#if HAS_INTEGERS
    if (format >= FORMAT_I8)
        return vec_dot_i8(sum, a, b);
    if (format >= FORMAT_I16)
        return vec_dot_i16(sum, a, b);
#endif
#ifdef __FMA__
    if (is_paired(
            format)) { /* left to itself, Clang moves each sum to a new register, and runs out of them */
        __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
        return sum;
    }
#endif
    (void)format;
    return vec_fma(a, b, sum);
}

/* Adds each value in the words. */
INLINE vec add_values(operand_format format, vec a, vec b) {
    return format >= FORMAT_I8    ? (vec)((bvec)a + (bvec)b)
           : format >= FORMAT_I16 ? (vec)((hvec)a + (hvec)b)
                                  : a + b;
}

/* Adds sums, which wrap around in the integer formats. */
INLINE vec add_sums(operand_format format, vec a, vec b) {
    return format >= FORMAT_I16 ? (vec)((uvec)a + (uvec)b) : a + b;
}
