#include "settings/labels.h"

#include "base/json.h"
#include "base/number.h"
#include "base/span.h"
#include "base/utf8.h"
#include "settings/spelling.h"

#include <stdio.h>

typedef struct label_list {
    const char **names;
    size_t count;
} label_list;

static mmt_status from_json(const json_t *root, arena *memory, label_list *list, mmt_error *error) {
    list->count = json_array_size(root) + json_object_size(root);
    if (!list->count)
        return FAIL(error, MMT_ERROR_SETTING, "there are no labels");
    if (!(list->names = ARENA_NEW(memory, const char *, list->count)))
        return FAIL_MEMORY(error);
    for (size_t id = 0; id < list->count; id++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", id);
        const json_t *label = json_is_array(root) ? json_array_get(root, id) : json_object_get(root, key);
        if (json_is_string(label))
            list->names[id] = arena_string(memory, json_string_value(label), json_string_length(label));
        else if (json_is_number(label))
            list->names[id] = arena_printf(memory, "%s", number_format(json_number_value(label), 15).text);
        else if (json_is_boolean(label))
            list->names[id] = json_is_true(label) ? "true" : "false";
        else
            return FAIL(error, MMT_ERROR_SETTING, "id %zu has no name, and the ids must be 0 to %zu", id,
                        list->count - 1);
        if (!list->names[id])
            return FAIL_MEMORY(error);
    }
    return MMT_OK;
}

static mmt_status from_commas(const char *text, arena *memory, label_list *list, mmt_error *error) {
    if (!is_utf8(span_of(text)))
        return FAIL(error, MMT_ERROR_SETTING, "the names are not UTF-8");
    list->count = 1;
    for (const char *comma = text; (comma = strchr(comma, ',')); comma++)
        list->count++;
    if (!(list->names = ARENA_NEW(memory, const char *, list->count)))
        return FAIL_MEMORY(error);
    for (size_t id = 0; id < list->count; id++, text += strcspn(text, ",") + 1) {
        text += strspn(text, SPACES);
        size_t length = strcspn(text, ",");
        while (length && strchr(SPACES, text[length - 1]))
            length--;
        if (!length)
            return FAIL(error, MMT_ERROR_SETTING, "name %zu of %zu is empty", id + 1, list->count);
        if (!(list->names[id] = arena_string(memory, text, length)))
            return FAIL_MEMORY(error);
    }
    return MMT_OK;
}

static mmt_status parse(const char *text, arena *memory, label_list *list, mmt_error *error) {
    const char first = text[strspn(text, SPACES)];
    if (first != '[' && first != '{')
        return from_commas(text, memory, list, error);
    json_t *root;
    TRY(json_parse(span_of(text), NULL, &root, error));
    const mmt_status status = from_json(root, memory, list, error);
    json_decref(root);
    return status;
}

mmt_status labels_parse(const char *text, arena *memory, const char ***labels, size_t *count,
                        mmt_error *error) {
    label_list list = {0};
    TRY(parse(text, memory, &list, error));
    *labels = list.names;
    *count = list.count;
    return MMT_OK;
}

/* Removes the blanks at both ends of the line, the empty cells after it, and the quotes that a spreadsheet
 * puts around it. */
static void clean_line(char *line) {
    size_t size = strlen(line), start = strspn(line, SPACES);
    while (size > start && strchr(SPACES ",;", line[size - 1]))
        size--;
    const bool quoted = size >= start + 2 && line[start] == '"' && line[size - 1] == '"';
    char *to = line;
    for (size_t i = start + quoted; i < size - quoted;
         i += quoted && line[i] == '"' && line[i + 1] == '"' ? 2 : 1)
        *to++ = line[i];
    *to = '\0';
}

static mmt_status add_lines(char *text, json_t *list, mmt_error *error) {
    static const char *const titles[] = {"label", "labels", "class", "classes"};
    for (char *line, *rest = text; (line = strtok_r(rest, "\r\n", &rest));) {
        clean_line(line);
        for (size_t i = 0; i < COUNT_OF(titles) && !json_array_size(list); i++)
            if (same_word(line, titles[i]))
                return FAIL(error, MMT_ERROR_FORMAT,
                            "its first line, \"%s\", may be a title; remove it, or write the labels as JSON",
                            line);
        if (starts_with(line, "```") || starts_with(line, "[\"") || line[0] == '{' || strcmp(line, "[") == 0)
            return FAIL(error, MMT_ERROR_FORMAT,
                        "the line %.60s is no label; remove any code fence, and any text around JSON", line);
        if (strchr(line, '\t'))
            return FAIL(error, MMT_ERROR_FORMAT, "\"%.60s\" has several columns; give one label a line",
                        line);
        if (*line && json_array_append_new(list, json_string(line)) != 0)
            return FAIL_MEMORY(error);
    }
    return MMT_OK;
}

static mmt_status lines_to_json(char *lines, arena *memory, const char **text, mmt_error *error) {
    json_t *list = json_array();
    mmt_status status = list ? add_lines(lines, list, error) : FAIL_MEMORY(error);
    if (status == MMT_OK && !(*text = json_to_text(list, memory)))
        status = FAIL_MEMORY(error);
    json_decref(list);
    return status;
}

mmt_status labels_read_file(const char *path, arena *memory, const char **text, mmt_error *error) {
    enum { MAX_FILE_BYTES = 64 << 20 };
    byte_span content;
    TRY(file_read(path, MAX_FILE_BYTES, memory, &content, error));
    content = without_bom(content);
    if (!is_utf8(content) || memchr(content.data, 0, content.size))
        return FAIL(error, MMT_ERROR_FORMAT, "%s: not UTF-8 text; save it as UTF-8", path);
    *text = (const char *)content.data;
    const char *first = *text + strspn(*text, SPACES);
    if (*first == '{' || (*first == '[' && strchr("\"'0123456789]", first[1 + strspn(first + 1, SPACES)])))
        return MMT_OK;
    return error_at(error, lines_to_json((char *)content.data, memory, text, error), path);
}
