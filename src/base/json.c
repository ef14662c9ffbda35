#include "base/json.h"

#include "base/utf8.h"

#include <errno.h>

enum {
    MAX_FILE_SIZE = 64 << 20,
    MAX_DEPTH = 128 /* jansson recurses, and its own limit would overflow a small thread's stack */
};

/* The length of Python's word for a real that is not finite, if one starts at `at`. */
static size_t non_finite_word(byte_span text, size_t at) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text.data[at] == (uint8_t)words[i][0] && span_starts_with(span_from(text, at), words[i]))
            return strlen(words[i]);
    return 0;
}

typedef struct string_state {
    bool inside, escaped;
} string_state;

static void follow_strings(string_state *state, uint8_t byte) {
    state->inside ^= byte == '"' && !state->escaped;
    state->escaped = byte == '\\' && !state->escaped;
}

/* Puts null for each such word outside strings. `out` has room for a third more than `text`. */
static byte_span replace_non_finite(byte_span text, uint8_t *out) {
    static const uint8_t null[] = {'n', 'u', 'l', 'l'};
    size_t size = 0;
    string_state string = {0};
    for (size_t at = 0; at < text.size;) {
        const size_t word = string.inside ? 0 : non_finite_word(text, at);
        if (word) {
            memcpy(out + size, null, sizeof null);
            size += sizeof null;
            at += word;
        } else {
            follow_strings(&string, out[size++] = text.data[at++]);
        }
    }
    return (byte_span){out, size};
}

/* If jansson fails to grow its buffer for a token, it drops a byte and goes on, which can change a name or a
 * number. So it is fed ["xx...x", TEXT], whose first string makes it do all its growing while we can still
 * see a failure. The buffer doubles from 16 bytes, so the length of that string leaves room for its closing
 * quote. */
typedef struct feed {
    size_t filler; /* how many x's are still to come, after the first piece */
    byte_span pieces[4];
    size_t next;
    bool exhausted;
} feed;

/* Also finds how deeply the text nests. */
static size_t filler_length(byte_span text, ptrdiff_t *deepest) {
    size_t power = 8, run = 0;
    ptrdiff_t depth = 0;
    string_state string = {0};
    for (size_t at = 0; at < text.size; at++) {
        run = !string.inside && (text.data[at] == ',' || text.data[at] <= ' ') ? 0 : run + 1;
        power *= run > power ? 2 : 1;
        if (!string.inside)
            depth += ((text.data[at] | 0x20) == '{') - ((text.data[at] | 0x20) == '}'); /* or [ and ] */
        *deepest = depth > *deepest ? depth : *deepest;
        follow_strings(&string, text.data[at]);
    }
    return power + 2;
}

static size_t feed_jansson(void *buffer, size_t room, void *context) {
    feed *from = context;
    if (from->next == 1 && from->filler) {
        const size_t size = size_min(room, from->filler);
        memset(buffer, 'x', size);
        from->filler -= size;
        return size;
    }
    from->exhausted |= from->next == 1 && errno == ENOMEM;
    while (from->next < COUNT_OF(from->pieces) && !from->pieces[from->next].size)
        from->next++;
    if (from->exhausted || from->next == COUNT_OF(from->pieces))
        return 0;
    byte_span *piece = &from->pieces[from->next];
    const size_t size = size_min(room, piece->size);
    memcpy(buffer, piece->data, size);
    *piece = span_from(*piece, size);
    from->next += piece->size == 0;
    return size;
}

mmt_status json_parse_strict(byte_span text, size_t flags, json_t **root, mmt_error *error) {
    ptrdiff_t depth = 0;
    const size_t filler = filler_length(text, &depth);
    *root = NULL;
    if (depth > MAX_DEPTH)
        return FAIL(error, MMT_ERROR_LIMIT, "the JSON nests past the depth limit of %d", MAX_DEPTH);
    feed from = {filler, {span_of("[\""), span_of("\","), text, span_of("]")}, 0, false};
    const size_t end = 4 + from.filler + text.size;
    json_error_t fault;
    errno = 0;
    json_t *pair = json_load_callback(feed_jansson, &from, flags | JSON_REJECT_DUPLICATES, &fault);
    json_t *value = json_array_size(pair) == 2 ? json_array_get(pair, 1) : NULL;
    const bool parsed = pair, container = json_is_object(value) || json_is_array(value);
    *root = container || flags & JSON_DECODE_ANY ? json_incref(value) : NULL;
    json_decref(pair);
    if (*root)
        return MMT_OK;
    if (parsed)
        return FAIL(error, MMT_ERROR_FORMAT, "bad JSON on line 1: expected one object or list");
    if (from.exhausted || errno == ENOMEM || !fault.text[0]) /* jansson has no code that it sets for this */
        return FAIL_MEMORY(error);
    return FAIL(error, MMT_ERROR_FORMAT, "bad JSON on line %d: %s", fault.line,
                (size_t)fault.position > end ? "it ends too soon" : fault.text);
}

static mmt_status parse(byte_span text, arena *scratch, json_t **root, mmt_error *error) {
    if (text.size >= 4 && memchr(text.data, 0, 4))
        return FAIL(error, MMT_ERROR_FORMAT, "UTF-16 or binary data, where JSON must be saved as UTF-8");
    text = without_bom(text);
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

mmt_status json_read(const char *path, json_t **root, mmt_error *error) {
    arena scratch = {0};
    byte_span text;
    *root = NULL;
    mmt_status status = file_read(path, MAX_FILE_SIZE, &scratch, &text, error);
    if (status == MMT_OK)
        status = json_parse(text, path, root, error);
    arena_free(&scratch);
    return status;
}

mmt_status json_read_optional(const char *folder, const char *name, json_t **root, mmt_error *error) {
    *root = NULL;
    if (!folder)
        return MMT_OK;
    arena scratch = {0};
    const char *path = arena_printf(&scratch, "%s/%s", folder, name);
    const mmt_status status = !path               ? FAIL_MEMORY(error)
                              : file_exists(path) ? json_read(path, root, error)
                                                  : MMT_OK;
    arena_free(&scratch);
    return status;
}

const char *json_to_text(const json_t *value, arena *memory) {
    const size_t flags = JSON_COMPACT | JSON_ENCODE_ANY, size = json_dumpb(value, NULL, 0, flags);
    char *text = size ? arena_zeroed(memory, size + 1, 1) : NULL;
    return text && json_dumpb(value, text, size, flags) == size ? text : NULL;
}
