#include "cli/batch/metrics.h"

#include "base/number.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

enum { LONGEST_COMPOSED = 1024 }; /* utf8proc is quadratic in a run of accents */

/* "3", or "3.0" as pandas writes it. */
static bool read_index(const char *text, size_t *index) {
    char *end = NULL;
    *index = strtoull(text, &end, 10);
    return isdigit((unsigned char)text[0]) && (!*end || (*end == '.' && !end[1 + strspn(end + 1, "0")]));
}

static int compare_labels(const void *a, const void *b) {
    return strcasecmp(**(const char *const *const *)a, **(const char *const *const *)b);
}

metrics metrics_start(const mmt_info *info) {
    metrics tally = {.labels = info->labels, .classes = info->classes};
    tally.by_name = LASTING(size_t, tally.classes);
    const char *const **places = LASTING(const char *const *, tally.classes);
    tally.counts = LASTING(class_counts, tally.classes);
    for (size_t class = 0, index; class < tally.classes; ++class) {
        places[class] = &tally.labels[class];
        tally.numeric_names |= read_index(tally.labels[class], &index);
    }
    qsort((void *)places, tally.classes, sizeof *places, compare_labels);
    for (size_t i = 0; i < tally.classes; i++)
        tally.by_name[i] = (size_t)(places[i] - tally.labels);
    return tally;
}

/* How many classes have this name, in the same letter case if any does. *class is one of them. */
static size_t find_name(const metrics *tally, const char *name, size_t *class) {
    size_t low = 0, exact = 0, alike = 0;
    for (size_t high = tally->classes; low < high;) {
        const size_t middle = (low + high) / 2;
        if (strcasecmp(tally->labels[tally->by_name[middle]], name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < tally->classes && strcasecmp(tally->labels[tally->by_name[low]], name) == 0;
         low++, alike++) {
        const bool same = strcmp(tally->labels[tally->by_name[low]], name) == 0;
        if (same || !exact)
            *class = tally->by_name[low];
        exact += same;
    }
    return exact ? exact : alike;
}

mmt_status metrics_find_class(const metrics *tally, const char *label, size_t *class, mmt_error *error) {
    size_t index, matches = find_name(tally, label, class);
    if (!matches && read_index(label, &index)) {
        *class = index;
        matches = tally->numeric_names ? find_name(tally, number_format((double)index, 17).text, class)
                                       : index < tally->classes;
    }
    if (!matches && strlen(label) <= LONGEST_COMPOSED) { /* macOS keeps accents as separate characters */
        char *composed = (char *)utf8proc_NFC((const utf8proc_uint8_t *)label);
        matches = composed ? find_name(tally, composed, class) : 0;
        free(composed);
    }
    if (matches == 1)
        return MMT_OK;
    if (matches)
        return FAIL(error, MMT_ERROR_INPUT, "label \"%s\" is the name of %zu classes; give its index", label,
                    matches);
    return FAIL(error, MMT_ERROR_INPUT,
                "label \"%s\" is not one of the model's %zu classes (mmt-inspect --json lists them)", label,
                tally->classes);
}

static int compare_cells(const void *a, const void *b) {
    const confusion_cell *left = a, *right = b;
    if (left->truth != right->truth)
        return left->truth < right->truth ? -1 : 1;
    return (left->predicted > right->predicted) - (left->predicted < right->predicted);
}

void metrics_merge_cells(metrics *tally) {
    confusion_cell *cells = tally->cells;
    size_t kept = 0;
    if (tally->cell_count)
        qsort(cells, tally->cell_count, sizeof *cells, compare_cells);
    for (size_t i = 0; i < tally->cell_count; i++)
        if (kept && compare_cells(&cells[kept - 1], &cells[i]) == 0)
            cells[kept - 1].count += cells[i].count;
        else
            cells[kept++] = cells[i];
    tally->cell_count = kept;
}

void metrics_add(metrics *tally, size_t truth, size_t predicted) {
    class_counts *counts = &tally->counts[truth];
    if (tally->cell_count == tally->cell_capacity) {
        metrics_merge_cells(tally);
        tally->cells = must(arena_grow(lasting_memory(), tally->cells, &tally->cell_capacity,
                                       2 * tally->cell_count + 1, sizeof *tally->cells));
    }
    tally->cells[tally->cell_count++] = (confusion_cell){truth, predicted, 1};
    counts->correct += truth == predicted;
    counts->support++;
    tally->counts[predicted].predicted++;
    tally->correct += truth == predicted;
    tally->items++;
}
