#include "cli/common/results.h"

#include "cli/common/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct ranked {
    size_t class;
    float score;
} ranked;

size_t best_class(const float *logits, size_t classes) {
    size_t best = 0;
    for (size_t i = 1; i < classes; i++)
        if (logits[i] > logits[best])
            best = i;
    return best;
}

static int compare_ranks(const void *a, const void *b) {
    const ranked *left = a, *right = b;
    if (left->score != right->score)
        return left->score > right->score ? -1 : 1;
    return (left->class > right->class) - (left->class < right->class);
}

/* The `count` best classes, best first, with their logits as scores. Candidates gather until they fill twice
 * that many places, and then the worse half is dropped. */
static ranked *select_classes(const float *logits, size_t classes, size_t count) {
    ranked *top = must(calloc(2 * count, sizeof *top));
    size_t kept = 0;
    for (size_t class = 0; class < classes; ++class) {
        if (class < 2 * count || logits[class] > top[count - 1].score)
            top[kept++] = (ranked){class, logits[class]};
        if (kept == 2 * count || class + 1 == classes) {
            qsort(top, kept, sizeof *top, compare_ranks);
            kept = count;
        }
    }
    return top;
}

/* The `count` best classes with the model's kind of score. The caller frees them. */
static ranked *rank_classes(const mmt_info *info, const float *logits, size_t count) {
    ranked *top = select_classes(logits, info->classes, count);
    const float largest = logits[top[0].class];
    double sum = 0;
    for (size_t class = 0; class < info->classes && info->scoring == MMT_SCORING_SOFTMAX; ++class)
        sum += expf(logits[class] - largest);
    for (ranked *entry = top; entry < top + count; entry++) {
        const float logit = logits[entry->class];
        entry->score = info->scoring == MMT_SCORING_SOFTMAX   ? (float)(expf(logit - largest) / sum)
                       : info->scoring == MMT_SCORING_SIGMOID ? 1 / (1 + expf(-logit))
                                                              : logit;
    }
    return top;
}

static void put_json_label(buffer *out, const mmt_info *info, ranked entry) {
    put_text(out, "\"label\":");
    put_json_string(out, info->labels[entry.class]);
    put_text(out, ",\"score\":");
    put_floats(out, &entry.score, 1, ',');
}

static void put_json_prediction(buffer *out, const job *work, const float *logits) {
    const mmt_info *info = work->engine.info;
    const size_t count = size_min(work->top, info->classes);
    ranked *top = rank_classes(info, logits, count);
    put_json_label(out, info, top[0]);
    for (size_t i = 0; i < count; i++) {
        put_text(out, i ? "},{" : ",\"top\":[{");
        put_json_label(out, info, top[i]);
    }
    put_text(out, "}],");
    free(top);
}

static void put_json_id(buffer *out, const row_id *id) {
    put_text(out, "\"id\":");
    (id->is_number ? put_text : put_json_string)(out, id->text);
    put_text(out, ",");
}

static void put_json_failure(buffer *out, const char *failure) {
    put_text(out, "\"error\":");
    put_json_string(out, failure);
}

static void put_json_body(buffer *out, const job *work, const float *row, const char *failure) {
    if (failure) {
        put_json_failure(out, failure);
    } else {
        if (work->predict)
            put_json_prediction(out, work, row);
        put_text(out, work->predict ? "\"logits\":[" : "\"vector\":[");
        put_floats(out, row, work->width, ',');
        put_text(out, "]");
    }
    put_text(out, "}\n");
}

/* One pair gets a line for each of its best labels; an item of a batch gets one line, after its id. */
static void put_text_prediction(buffer *out, const job *work, const float *logits, const char *failure) {
    if (failure) {
        put_text(out, "\tnan\n");
        return;
    }
    const mmt_info *info = work->engine.info;
    const size_t count = work->manifest ? 1 : size_min(work->top, info->classes);
    ranked *top = rank_classes(info, logits, count);
    for (size_t i = 0; i < count; i++) {
        put_cell(out, info->labels[top[i].class]);
        put_format(out, "\t%.6f\n", (double)top[i].score);
    }
    free(top);
}

void put_row_start(buffer *out, const job *work, const row_id *id) {
    if (work->format == FORMAT_JSON) {
        put_text(out, "{");
        if (id)
            put_json_id(out, id);
    } else if (work->format == FORMAT_TEXT && work->predict && id) {
        put_cell(out, id->text);
        put_text(out, "\t");
    }
}

void put_row_body(buffer *out, const job *work, const float *row, const char *failure) {
    if (work->format == FORMAT_NPY) {
        put_bytes(out, row, work->width * sizeof *row);
    } else if (work->format == FORMAT_JSON) {
        put_json_body(out, work, row, failure);
    } else if (work->predict) {
        put_text_prediction(out, work, row, failure);
    } else {
        put_floats(out, row, work->width, ' ');
        put_text(out, "\n");
    }
}

void put_row_status(buffer *out, const job *work, const row_id *id, const char *failure) {
    put_text(out, "{");
    put_json_id(out, id);
    put_text(out, failure ? "\"status\":\"error\"," : "\"status\":\"ok\"");
    if (failure)
        put_json_failure(out, failure);
    const mmt_info *info = work->engine.info;
    if (info->one_modality && !(info->channels && info->vocab_size))
        put_format(out, ",\"towers\":\"%s\"", info->channels ? "image" : "text");
    put_format(out, ",\"fingerprint\":\"%016" PRIx64 "\"}\n", info->fingerprint);
}
