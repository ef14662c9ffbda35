#include "load/recognise.h"

#include "base/span.h"
#include "load/leftovers.h"

/* The length of what stands before one of the anchors in this name, or SIZE_MAX. */
static size_t anchor_place(const char *name, const char *const *anchors) {
    for (const size_t length = strlen(name); *anchors; anchors++) {
        const size_t place = length - strlen(*anchors);
        if (place <= length && strcmp(name + place, *anchors) == 0 && (place == 0 || name[place - 1] == '.'))
            return place;
    }
    return SIZE_MAX;
}

typedef struct candidate {
    const signature *kind;
    const tensor *anchor;
    size_t length; /* of the prefix */
} candidate;

/* How well the `prefix` setting picks a candidate: 0 not at all, 1 as its start, 2 as the whole of it. */
static int prefix_match(const char *wanted, candidate found) {
    size_t length = strlen(wanted);
    length -= length > 0 && wanted[length - 1] == '.';
    if (length == 0)
        return found.length == 0 ? 2 : 0;
    if (length >= found.length || strncmp(found.anchor->name, wanted, length) != 0 ||
        found.anchor->name[length] != '.')
        return 0;
    return length + 1 == found.length ? 2 : 1;
}

void fail_unrecognised(loader *load, const signature *const *kinds, size_t count) {
    refuse_rewritten_weights(load);
    const char *list = "", *advice = NULL;
    for (size_t k = 0; k < count; k++) {
        list = NAME(load, "%s%s%s", list, k ? ", " : "", kinds[k]->name);
        advice = advice ? advice : kinds[k]->if_edited;
    }
    loader_fail(load, MMT_ERROR_UNSUPPORTED,
                "holds no model that is supported: its %zu tensors, such as %.60s, are not named as in %s%s",
                load->file->tensor_count, load->file->tensors[0].name, list, advice ? advice : "");
}

/* Whether this anchor is the first, of the first kind, that the file has at its prefix. */
static bool leads(loader *load, const signature *const *kinds, candidate found) {
    for (;; kinds++)
        for (const char *const *anchor = (*kinds)->anchors; *anchor; anchor++) {
            const tensor *first = checkpoint_find(
                load->file, NAME(load, "%.*s%s", (int)found.length, found.anchor->name, *anchor));
            if (first || load->status != MMT_OK)
                return first == found.anchor;
        }
}

/* One block, in which each layer follows the last, lets the kernels fetch ahead. Untouched pages are free. */
static void reserve_values(loader *load) {
    size_t floats = 0;
    for (size_t i = 0; i < load->file->tensor_count; i++)
        if (starts_with(load->file->tensors[i].name, load->prefix))
            floats = size_add(floats, load->file->tensors[i].count);
    arena_reset(load->values, size_min(floats, UINT32_MAX) * 5);
}

void find_network(loader *load, const signature *const *kinds, size_t count) {
    enum { LISTED = 6 };
    const char *wanted =
        loader_setting(load, SETTING_PREFIX, NULL) ? load->settings.value[SETTING_PREFIX] : NULL;
    const char *list = "";
    candidate best = {0};
    size_t seen = 0, ties = 0;
    int best_match = 1;
    for (size_t i = 0; i < load->file->tensor_count * count; i++) {
        const tensor *t = &load->file->tensors[i / count];
        const candidate found = {kinds[i % count], t, anchor_place(t->name, kinds[i % count]->anchors)};
        if (found.length == SIZE_MAX || !leads(load, kinds, found))
            continue;
        const char *shown = found.length ? NAME(load, "%.*s", (int)found.length - 1, t->name) : ".";
        if (seen++ < LISTED)
            list = NAME(load, "%s%s\"%s\"", list, seen > 1 ? ", " : "", shown);
        const int match = wanted ? prefix_match(wanted, found) : 1;
        if (match >= best_match) {
            ties = match > best_match ? 1 : ties + 1;
            best_match = match;
            best = found;
        }
    }
    if (seen == 0)
        return;
    if (ties == 0)
        loader_fail(load, MMT_ERROR_SETTING, "no model has the prefix \"%s\"; there is %s", wanted, list);
    else if (ties > 1)
        loader_fail(load, MMT_ERROR_SETTING,
                    "holds %zu models, under %s: pick one with the setting \"prefix\"", seen, list);
    else {
        load->kind = best.kind;
        load->scope = load->prefix = NAME(load, "%.*s", (int)best.length, best.anchor->name);
        load->owner_length = size_min(best.length, best.anchor->owner_length);
        reserve_values(load);
    }
}
