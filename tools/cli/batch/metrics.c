#include "cli/batch/metrics.h"

#include "base/number.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

enum { MOST_SHOWN = 30, LONGEST_COMPOSED = 1024 }; /* utf8proc is quadratic in a run of accents */

typedef struct scores {
    double precision, recall, f1;
} scores;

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

/* Leaves each cell once, in the order of the matrix. */
static void merge_cells(metrics *tally) {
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
        merge_cells(tally);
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

static double ratio(size_t part, size_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

/* For going through the matrix in order, once the cells are merged. *next is the index of the next cell. */
static size_t take_count(const metrics *tally, size_t *next, size_t truth, size_t predicted) {
    const bool there = *next < tally->cell_count && tally->cells[*next].truth == truth &&
                       tally->cells[*next].predicted == predicted;
    return there ? tally->cells[(*next)++].count : 0;
}

static void drain(buffer *out, FILE *stream) {
    fwrite(out->data, 1, out->size, stream);
    out->size = 0;
}

static scores score_class(const metrics *tally, size_t class) {
    const class_counts *counts = &tally->counts[class];
    const size_t hits = counts->correct;
    return (scores){ratio(hits, counts->predicted), ratio(hits, counts->support),
                    ratio(2 * hits, counts->support + counts->predicted)};
}

/* The classes that occur or are predicted, which are those that scikit-learn takes by default. */
typedef struct class_list {
    size_t *classes, count;
    double f1_sum;
} class_list;

static class_list seen_classes(const metrics *tally) {
    class_list seen = {LASTING(size_t, tally->classes), 0, 0};
    for (size_t class = 0; class < tally->classes; ++class)
        if (tally->counts[class].support || tally->counts[class].predicted) {
            seen.classes[seen.count++] = class;
            seen.f1_sum += score_class(tally, class).f1;
        }
    return seen;
}

/* The matrix may be far larger than its cells, so it is written a row at a time. */
static void print_confusion_json(FILE *stream, buffer *out, const metrics *tally, const class_list *seen) {
    put_text(out, "\"confusion_labels\":[");
    for (size_t i = 0; i < seen->count; i++) {
        put_text(out, i ? "," : "");
        put_json_string(out, tally->labels[seen->classes[i]]);
    }
    put_text(out, "],\"confusion\":[");
    for (size_t row = 0, next = 0; row < seen->count; row++) {
        drain(out, stream);
        for (size_t i = 0; i < seen->count; i++) {
            const size_t count = take_count(tally, &next, seen->classes[row], seen->classes[i]);
            put_text(out, i ? "," : row ? ",[" : "[");
            if (count)
                put_format(out, "%zu", count);
            else
                put_bytes(out, "0", 1); /* nearly all of a large matrix */
        }
        put_text(out, "]");
    }
    put_text(out, "]");
}

void print_metrics_json(FILE *stream, metrics *tally) {
    buffer text = {0}, *out = &text;
    merge_cells(tally);
    const class_list seen = seen_classes(tally);
    put_format(out, "{\"metrics\":{\"items\":%zu,\"failed\":%zu,\"accuracy\":%.15g,", tally->items,
               tally->failed, ratio(tally->correct, tally->items));
    put_format(out, "\"macro_f1\":%.15g,\"macro_f1_all_classes\":%.15g,\"classes\":[",
               seen.f1_sum / (double)size_max(seen.count, 1), seen.f1_sum / (double)tally->classes);
    for (size_t class = 0; class < tally->classes; ++class) {
        const scores score = score_class(tally, class);
        put_text(out, class ? ",{\"label\":" : "{\"label\":");
        put_json_string(out, tally->labels[class]);
        put_format(out, ",\"precision\":%.15g,\"recall\":%.15g,\"f1\":%.15g,\"support\":%zu}",
                   score.precision, score.recall, score.f1, tally->counts[class].support);
    }
    put_text(out, "],");
    print_confusion_json(stream, out, tally, &seen);
    put_text(out, "}}\n");
    drain(out, stream);
    buffer_free(out);
}

/* Names go last on a line, where their width, in any script, can't push the numbers out of line. */
static void put_name(buffer *out, const metrics *tally, size_t class) {
    put_text(out, "  ");
    put_cell(out, tally->labels[class]);
    put_text(out, "\n");
}

static void put_confusion_text(buffer *out, const metrics *tally, const class_list *seen) {
    if (seen->count > MOST_SHOWN) {
        put_format(out, "\nThe confusion matrix has %zu columns: --format json gives it.\n", seen->count);
        return;
    }
    const int width = 1 + (int)strlen(number_format((double)size_max(tally->items, tally->classes), 17).text);
    put_text(out, "\nconfusion: a row for each true class, a column for each predicted one\nclass");
    for (size_t i = 0; i < seen->count; i++)
        put_format(out, " %*zu", width, seen->classes[i]);
    put_text(out, "\n");
    for (size_t row = 0, next = 0; row < seen->count; row++) {
        put_format(out, "%5zu", seen->classes[row]);
        for (size_t i = 0; i < seen->count; i++)
            put_format(out, " %*zu", width, take_count(tally, &next, seen->classes[row], seen->classes[i]));
        put_name(out, tally, seen->classes[row]);
    }
}

void put_metrics_text(buffer *out, metrics *tally) {
    merge_cells(tally);
    const class_list seen = seen_classes(tally);
    const bool all = tally->classes <= MOST_SHOWN;
    put_text(out, "class  precision  recall      f1  support\n");
    for (size_t i = 0; i < (all ? tally->classes : seen.count); i++) {
        const size_t class = all ? i : seen.classes[i];
        const scores score = score_class(tally, class);
        put_format(out, "%5zu  %9.4f  %6.4f  %6.4f  %7zu", class, score.precision, score.recall, score.f1,
                   tally->counts[class].support);
        put_name(out, tally, class);
    }
    put_confusion_text(out, tally, &seen);
    put_format(out, "\naccuracy  %.4f  (%zu of %zu", ratio(tally->correct, tally->items), tally->correct,
               tally->items);
    if (tally->failed)
        put_format(out, "; %zu more failed and are left out", tally->failed);
    put_format(out, ")\nmacro F1  %.4f  (over the %zu classes that occur or are predicted)\n",
               seen.f1_sum / (double)size_max(seen.count, 1), seen.count);
}
