/* From stored values of any type and layout to row-major floats. */
#include "weights/tensor.h"

#include "base/number.h"
#include "base/span.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored values are read as they lie");

/* Values are checked while they are still in the cache. F32 goes straight to its place; the other types
 * pass through a buffer on the stack. */
enum { DIRECT_PIECE_BYTES = 256 << 10, BUFFER_BYTES = 32 << 10 };

typedef union piece_buffer {
    uint16_t halves[BUFFER_BYTES / sizeof(uint16_t)];
    double doubles[BUFFER_BYTES / sizeof(double)];
} piece_buffer;

static inline uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* These loops have no branches, so that they vectorise. An exponent of all ones marks NaN and infinity;
 * adding one to it carries into the sign bit. */

static bool check_f32(const void *stored, float *values, size_t count) {
    (void)stored; /* the same as `values` */
    return all_finite(values, count);
}

static bool convert_f64(const void *stored, float *values, size_t count) {
    const double *doubles = stored;
    for (size_t i = 0; i < count; i++)
        values[i] = (float)doubles[i];
    return all_finite(values, count);
}

static bool convert_bf16(const void *stored, float *values, size_t count) {
    const uint16_t *halves = stored;
    uint16_t carries = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = float_of((uint32_t)halves[i] << 16);
        carries |= (uint16_t)((halves[i] & 0x7F80) + 0x0080);
    }
    return !(carries >> 15);
}

/* A subnormal half is widened as if it had a leading one at 2^-14, which is then subtracted. No subnormal
 * float arises, so the host's flush-to-zero mode has no effect. */
static bool convert_f16(const void *stored, float *values, size_t count) {
    const uint16_t *halves = stored;
    uint16_t carries = 0;
    for (size_t i = 0; i < count; i++) {
        const uint16_t half = halves[i], exponent = half & 0x7C00, sign = half & 0x8000;
        const uint16_t subnormal = exponent ? 0 : 0xFFFF;
        const uint16_t top = (uint16_t)(((half & 0x7FFF) >> 3) + 0x3800 + (subnormal & 0x0080));
        const uint16_t bottom = (uint16_t)(half << 13), leading_one = subnormal & 0x3880;
        const float size = float_of((uint32_t)top << 16 | bottom) - float_of((uint32_t)leading_one << 16);
        values[i] = float_of(bits_of(size) | (uint32_t)sign << 16);
        carries |= (uint16_t)(exponent + 0x0400);
    }
    return !(carries >> 15);
}

static const tensor_type types[] = {
    {"F32", "FloatStorage", 32, check_f32},
    {"F16", "HalfStorage", 16, convert_f16},
    {"BF16", "BFloat16Storage", 16, convert_bf16},
    {"F64", "DoubleStorage", 64, convert_f64},
    {"I64", "LongStorage", 64, NULL},
    {"I32", "IntStorage", 32, NULL},
    {"I16", "ShortStorage", 16, NULL},
    {"I8", "CharStorage", 8, NULL},
    {"U64", "uint64", 64, NULL},
    {"U32", "uint32", 32, NULL},
    {"U16", "uint16", 16, NULL},
    {"U8", "ByteStorage", 8, NULL},
    {"BOOL", "BoolStorage", 8, NULL},
    {"C64", "ComplexFloatStorage", 64, NULL},
    {"C128", "ComplexDoubleStorage", 128, NULL},
    {"F8_E4M3", "float8_e4m3fn", 8, NULL},
    {"F8_E5M2", "float8_e5m2", 8, NULL},
    {"F8_E8M0", "float8_e8m0fnu", 8, NULL},
    {"F8_E4M3FNUZ", "float8_e4m3fnuz", 8, NULL},
    {"F8_E5M2FNUZ", "float8_e5m2fnuz", 8, NULL},
    {"F6_E2M3", NULL, 6, NULL},
    {"F6_E3M2", NULL, 6, NULL},
    {"F4", NULL, 4, NULL},
};

const tensor_type *tensor_type_find(byte_span name) {
    for (const tensor_type *type = types; type < types + COUNT_OF(types); type++)
        if (span_is(name, type->name) || (type->torch_name && span_is(name, type->torch_name)))
            return type;
    return NULL;
}

static inline void copy_row(const uint8_t *from, size_t stride, size_t count, size_t width, uint8_t *to) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, from + i * stride * width, width);
}

/* Values `first` to `first + count - 1` of a view, in row-major order, from the bytes of its extent. */
static void gather(const tensor *view, const uint8_t *extent, size_t first, size_t count, uint8_t *out) {
    const size_t *stride = view->storage->stride;
    const size_t width = view->storage->type->bits / 8, last = view->rank - 1;
    for (size_t done = 0, run; done < count; done += run) {
        size_t at = 0;
        for (size_t axis = view->rank, rest = first + done; axis--; rest /= view->shape[axis])
            at += rest % view->shape[axis] * stride[axis];
        run = size_min(count - done, view->shape[last] - (first + done) % view->shape[last]);
        /* With a constant width, each copy is one move. */
        if (width == 2)
            copy_row(extent + at * 2, stride[last], run, 2, out + done * 2);
        else if (width == 4)
            copy_row(extent + at * 4, stride[last], run, 4, out + done * 4);
        else
            copy_row(extent + at * 8, stride[last], run, 8, out + done * 8);
    }
}

static mmt_status read_stored(const tensor *wanted, float *values, arena *scratch, mmt_error *error) {
    const tensor_storage *storage = wanted->storage;
    convert_function *convert = storage->type->convert;
    if (!convert)
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "tensor %s is %s, and weights must be F32, F16, BF16 or F64", wanted->name,
                    wanted->dtype);
    const size_t width = storage->type->bits / 8;
    byte_span extent = {0};
    if (storage->strided)
        TRY(source_load(storage->source, storage->offset, storage->extent * width, scratch, &extent, error));

    piece_buffer buffer;
    const bool direct = convert == check_f32;
    const size_t piece = (direct ? DIRECT_PIECE_BYTES : BUFFER_BYTES) / width;
    for (size_t first = 0; first < wanted->count; first += piece) {
        const size_t count = size_min(piece, wanted->count - first);
        void *stored = direct ? (void *)(values + first) : &buffer;
        if (storage->strided)
            gather(wanted, extent.data, first, count, stored);
        else
            TRY(source_read(storage->source, storage->offset + first * width, count * width, stored, error));
        if (!convert(stored, values + first, count))
            return FAIL(error, MMT_ERROR_FORMAT, "tensor %s holds NaN or infinity%s", wanted->name,
                        convert == convert_f64 ? ", or a value too large for F32" : "");
    }
    return MMT_OK;
}

/* SplitMix64's output for a state. */
static inline uint64_t mix(uint64_t state) {
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9;
    state = (state ^ state >> 27) * 0x94D049BB133111EB;
    return state ^ state >> 31;
}

static void draw(const tensor *wanted, float *values) {
    const uint64_t step = 0x9E3779B97F4A7C15;
    const float centre = wanted->storage->centre, spread = wanted->storage->spread;
    uint64_t state = mix(wanted->storage->seed + step);
    for (const char *letter = wanted->name; *letter; letter++)
        state = mix(state + (uint8_t)*letter);
    for (size_t i = 0; i < wanted->count; i++, state += step)
        values[i] = centre + spread * ((float)(int32_t)(mix(state) >> 40) * 0x1p-23f - 1);
}

mmt_status tensor_read(const tensor *source, float *values, mmt_error *error) {
    const byte_source *bytes = source->storage->source;
    if (!bytes) {
        draw(source, values);
        return MMT_OK;
    }
    arena scratch = {0};
    const mmt_status status = read_stored(source, values, &scratch, error);
    arena_free(&scratch);
    return error_at(error, status, bytes->name);
}
