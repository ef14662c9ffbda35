#include "settings/labels.h"

#include "base/json.h"
#include "base/number.h"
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
