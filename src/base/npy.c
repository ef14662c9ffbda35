#include "base/npy.h"

#include "base/span.h"

/* The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), } */

static void skip_spaces(byte_span *text) {
    while (text->size && (text->data[0] == ' ' || text->data[0] == '\n'))
        *text = span_from(*text, 1);
}

static bool take(byte_span *text, const char *word) {
    skip_spaces(text);
    if (!span_starts_with(*text, word))
        return false;
    *text = span_from(*text, strlen(word));
    return true;
}

static bool take_string(byte_span *text, byte_span *string) {
    if (!take(text, "'") && !take(text, "\""))
        return false;
    const uint8_t *end = memchr(text->data, text->data[-1], text->size);
    if (!end)
        return false;
    *string = span_between(text->data, end);
    *text = span_from(*text, string->size + 1);
    return true;
}

static bool take_size(byte_span *text, size_t *size) {
    skip_spaces(text);
    size_t digits = 0;
    for (*size = 0; digits < text->size && text->data[digits] >= '0' && text->data[digits] <= '9'; digits++)
        *size = size_add(size_mul(*size, 10), (size_t)(text->data[digits] - '0'));
    *text = span_from(*text, digits);
    return digits > 0;
}

/* Counts all sizes, and keeps those that fit. */
static bool take_shape(byte_span *text, npy_array *array) {
    if (!take(text, "("))
        return false;
    array->rank = 0;
    array->count = 1;
    for (size_t size; take_size(text, &size); take(text, ",")) {
        if (array->rank < MMT_MAX_RANK)
            array->shape[array->rank] = size;
        array->rank++;
        array->count = size_mul(array->count, size);
        take(text, "L"); /* Python 2 */
    }
    return take(text, ")");
}

static bool take_flag(byte_span *text, bool *flag) {
    *flag = take(text, "True");
    return *flag || take(text, "False");
}

static bool parse_header(byte_span text, npy_array *array, byte_span *type) {
    bool has_type = false, has_order = false, has_shape = false;
    if (!take(&text, "{"))
        return false;
    for (byte_span key; take_string(&text, &key) && take(&text, ":"); take(&text, ",")) {
        if (span_is(key, "descr"))
            has_type = take_string(&text, type);
        else if (span_is(key, "fortran_order"))
            has_order = take_flag(&text, &array->fortran_order);
        else if (span_is(key, "shape"))
            has_shape = take_shape(&text, array);
    }
    return has_type && has_order && has_shape && take(&text, "}");
}

static bool parse_type(byte_span type, npy_array *array) {
    array->big_endian = take(&type, ">");
    if (!array->big_endian && !take(&type, "<") && !take(&type, "|"))
        return false;
    if (!type.size || !type.data[0] || !strchr("biufc", type.data[0]))
        return false;
    array->kind = (char)type.data[0];
    type = span_from(type, 1);
    if (!take_size(&type, &array->item_size) || type.size)
        return false;
    return array->item_size <= 32 && __builtin_popcountll(array->item_size) == 1;
}

bool npy_recognise(byte_span file) {
    return span_starts_with(file, "\x93NUMPY");
}

static mmt_status split(byte_span file, byte_span *header, byte_span *data, mmt_error *error) {
    enum { VERSION_AT = 6, LENGTH_AT = 8 };
    if (!npy_recognise(file))
        return FAIL(error, MMT_ERROR_FORMAT, "not a .npy file");
    if (file.size < LENGTH_AT + 4)
        return FAIL(error, MMT_ERROR_FORMAT, "the .npy header is cut short");
    const int version = file.data[VERSION_AT];
    if (version < 1 || version > 3)
        return FAIL(error, MMT_ERROR_UNSUPPORTED, ".npy version %d is not supported (1 to 3 are)", version);
    const size_t width = version == 1 ? 2 : 4, length = little_endian(file.data + LENGTH_AT, width);
    const byte_span rest = span_from(file, LENGTH_AT + width);
    if (length > rest.size)
        return FAIL(error, MMT_ERROR_FORMAT, "the .npy header is cut short");
    *header = (byte_span){rest.data, length};
    *data = span_from(rest, length);
    return MMT_OK;
}

mmt_status npy_parse(byte_span file, npy_array *array, mmt_error *error) {
    byte_span header, data, type = {0};
    *array = (npy_array){0};
    TRY(split(file, &header, &data, error));
    if (span_contains(header, "[("))
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "the array holds records, not plain numbers");
    if (!parse_header(header, array, &type))
        return FAIL(error, MMT_ERROR_FORMAT, "the .npy header is damaged");
    if (!parse_type(type, array))
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "the array's type is '%.*s', not plain numbers",
                    (int)size_min(type.size, 20), (const char *)type.data);
    if (array->rank > MMT_MAX_RANK)
        return FAIL(error, MMT_ERROR_LIMIT, "the array has %zu dimensions, and the limit is %d", array->rank,
                    MMT_MAX_RANK);
    const size_t needed = size_mul(array->count, array->item_size);
    if (needed != data.size)
        return FAIL(error, MMT_ERROR_FORMAT, "%s: the array's shape needs %zu bytes, and the file has %zu",
                    needed > data.size ? "cut short" : "more than one array", needed, data.size);
    array->data = data.data;
    return MMT_OK;
}
