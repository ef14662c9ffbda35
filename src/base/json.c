#include "base/json.h"

#include "base/span.h"

#include <errno.h>

enum { MAX_FILE_SIZE = 64 << 20 };

/* The length of Python's word for a real that is not finite, if one starts at `at`. */
static size_t non_finite_word(byte_span text, size_t at) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text.data[at] == (uint8_t)words[i][0] && span_starts_with(span_from(text, at), words[i]))
            return strlen(words[i]);
    return 0;
}

/* Puts null for each such word outside strings. `out` has room for a third more than `text`. */
static byte_span replace_non_finite(byte_span text, uint8_t *out) {
    static const uint8_t null[] = {'n', 'u', 'l', 'l'};
    size_t size = 0;
    bool in_string = false, escaped = false;
    for (size_t at = 0; at < text.size;) {
        const size_t word = in_string ? 0 : non_finite_word(text, at);
        if (word) {
            memcpy(out + size, null, sizeof null);
            size += sizeof null;
            at += word;
        } else {
            const uint8_t byte = out[size++] = text.data[at++];
            in_string ^= byte == '"' && !escaped;
            escaped = byte == '\\' && !escaped;
        }
    }
    return (byte_span){out, size};
}

mmt_status json_parse_strict(byte_span text, size_t flags, json_t **root, mmt_error *error) {
    json_error_t fault;
    errno = 0;
    *root = json_loadb(text.size ? (const char *)text.data : "", text.size, flags | JSON_REJECT_DUPLICATES,
                       &fault);
    if (*root)
        return MMT_OK;
    if (errno == ENOMEM || !fault.text[0]) /* jansson has no code that it sets for this */
        return FAIL_MEMORY(error);
    return FAIL(error, MMT_ERROR_FORMAT, "bad JSON on line %d: %s", fault.line, fault.text);
}

static mmt_status parse(byte_span text, arena *scratch, json_t **root, mmt_error *error) {
    if (text.size >= 4 && memchr(text.data, 0, 4))
        return FAIL(error, MMT_ERROR_FORMAT, "UTF-16 or binary data, where JSON must be saved as UTF-8");
    if (span_starts_with(text, "\xEF\xBB\xBF"))
        text = span_from(text, 3);
    if (span_contains(text, "NaN") || span_contains(text, "Infinity")) {
        uint8_t *copy = ARENA_NEW(scratch, uint8_t, size_add(text.size, text.size / 3));
        if (!copy)
            return FAIL_MEMORY(error);
        text = replace_non_finite(text, copy);
    }
    return json_parse_strict(text, JSON_DECODE_INT_AS_REAL, root, error);
}

mmt_status json_parse(byte_span text, const char *name, json_t **root, mmt_error *error) {
    arena scratch = {0};
    *root = NULL;
    const mmt_status status = parse(text, &scratch, root, error);
    arena_free(&scratch);
    return error_at(error, status, name);
}

static mmt_status read_optional(const char *folder, const char *name, arena *scratch, json_t **root,
                                mmt_error *error) {
    const char *path = arena_printf(scratch, "%s/%s", folder, name);
    if (!path)
        return FAIL_MEMORY(error);
    if (!file_exists(path))
        return MMT_OK;
    byte_span text;
    TRY(file_read(path, MAX_FILE_SIZE, scratch, &text, error));
    return json_parse(text, path, root, error);
}

mmt_status json_read_optional(const char *folder, const char *name, json_t **root, mmt_error *error) {
    arena scratch = {0};
    *root = NULL;
    const mmt_status status = folder ? read_optional(folder, name, &scratch, root, error) : MMT_OK;
    arena_free(&scratch);
    return status;
}
