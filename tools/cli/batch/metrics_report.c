#include "cli/batch/metrics_report.h"

#include "base/number.h"
#include "cli/common/values.h"

enum { MOST_SHOWN = 30 };

typedef struct scores {
    double precision, recall, f1;
} scores;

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
    metrics_merge_cells(tally);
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
    metrics_merge_cells(tally);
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
