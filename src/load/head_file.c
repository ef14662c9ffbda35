#include "load/head_file.h"

#include "base/hash.h"
#include "settings/labels.h"
#include "weights/open.h"

#include <inttypes.h>

static const char *metadata_of(const checkpoint *file, const char *name) {
    for (size_t i = 0; i < file->metadata_count; i++)
        if (strcmp(file->metadata[i].name, name) == 0)
            return file->metadata[i].value;
    return "";
}

void open_head_file(loader *load, checkpoint *file, mmt_load_options *options) {
    if (!loader_setting(load, SETTING_HEAD_FILE, NULL))
        return;
    if (setting_is_callers(&load->settings, SETTING_LABELS) ||
        setting_is_callers(&load->settings, SETTING_HEAD))
        loader_fail(load, MMT_ERROR_SETTING,
                    "the setting \"head_file\" brings its own head and labels; give no others");
    LOADER_TRY(load, checkpoint_open(load->settings.value[SETTING_HEAD_FILE], file, load->error));
    const char *towers = metadata_of(file, "towers");
    options->fingerprint = true;
    options->towers = strcmp(towers, "image") == 0  ? MMT_TOWERS_IMAGE
                      : strcmp(towers, "text") == 0 ? MMT_TOWERS_TEXT
                                                    : MMT_TOWERS_BOTH;
}

static mmt_status read_head(loader *load, const checkpoint *file, output_head *head) {
    mmt_info *info = load->info;
    const tensor *weight = checkpoint_find(file, "weight"), *bias = checkpoint_find(file, "bias");
    const char *fitted_to = metadata_of(file, "fingerprint"), *names = metadata_of(file, "labels"), **labels;
    const char *own = NAME(load, "%016" PRIx64, info->fingerprint);
    TRY(load->status);
    if (!weight || !bias || !*fitted_to)
        return FAIL(load->error, MMT_ERROR_FORMAT, "not a head from tools/train/head.py");
    if (strcmp(fitted_to, own) != 0)
        return FAIL(load->error, MMT_ERROR_SETTING,
                    "this head was fitted to another model's vectors, or with other settings: "
                    "its fingerprint is %.16s, and the model's is %s",
                    fitted_to, own);
    size_t classes;
    TRY(labels_parse(names, load->memory, &labels, &classes, load->error));
    if (weight->rank != 2 || weight->shape[0] != classes || weight->shape[1] != info->dim ||
        bias->count != classes)
        return FAIL(load->error, MMT_ERROR_FORMAT,
                    "its tensors don't fit %zu labels and vectors of %zu values", classes, info->dim);

    *head = (output_head){.unit_length = true};
    float *values = ARENA_NEW(&load->scratch, float, weight->count),
          *scratch = ARENA_NEW(&load->scratch, float, pack_scratch(info->dim));
    if (!values || !scratch || !linear_reserve(FORMAT_F32, classes, info->dim, load->values, &head->out))
        return FAIL_MEMORY(load->error);
    TRY(tensor_read(weight, values, load->error));
    TRY(tensor_read(bias, head->out.bias, load->error));
    load->kernels->pack(&head->out, matrix_over(values, classes, info->dim), scratch);
    info->classes = classes;
    info->labels = labels;
    info->scoring = MMT_SCORING_SOFTMAX;
    info->fingerprint = hash_add(info->fingerprint, values, weight->count * sizeof(float));
    info->fingerprint = hash_add(info->fingerprint, head->out.bias, classes * sizeof(float));
    info->fingerprint = hash_add(info->fingerprint, names, strlen(names));
    return MMT_OK;
}

void load_head_file(loader *load, const checkpoint *file, output_head *head) {
    static const setting_id replaced[] = {SETTING_LABELS, SETTING_CLASSES, SETTING_SCORING};
    if (!file->tensor_count)
        return;
    LOADER_TRY(load, error_at(load->error, read_head(load, file, head), file->name));
    for (size_t i = 0; i < COUNT_OF(replaced); i++)
        load->consulted[replaced[i]] = false;
}
