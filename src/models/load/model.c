/* From a checkpoint to a model of whichever family it holds, and the model's description of itself. */
#include "models/load/jobs.h"

static const family *const families[] = {&mmt_family, &classifier_family, &vilt_family, &vit_family,
                                         &clip_family};

static const char *keep(loader *load, const char *text) {
    return loader_text(load, arena_string(load->memory, text, strlen(text)));
}

/* Lists the tensors of the dict that holds the network, and any others that it uses. */
static void describe_tensors(loader *load, mmt_info *info) {
    mmt_tensor_info *list = ARENA_NEW(load->memory, mmt_tensor_info, load->file->tensor_count);
    for (size_t i = 0; i < load->file->tensor_count && loader_have(load, list); i++) {
        const tensor *t = &load->file->tensors[i];
        const bool unknown = load->roles[i] == ROLE_UNKNOWN;
        if (unknown &&
            (t->owner_length != load->owner_length || strncmp(t->name, load->prefix, t->owner_length) != 0))
            continue;
        mmt_tensor_info *entry = &list[info->tensor_count++];
        *entry = (mmt_tensor_info){keep(load, t->name), keep(load, t->dtype), t->rank, {0}, unknown};
        memcpy(entry->shape, t->shape, t->rank * sizeof(size_t));
        info->parameters += load->roles[i] == ROLE_PARAMETER ? t->count : 0;
    }
    info->tensors = list;
}

static void describe_settings(loader *load, mmt_info *info) {
    mmt_setting_info *list = ARENA_NEW(load->memory, mmt_setting_info, SETTING_COUNT);
    for (setting_id id = 0; id < SETTING_COUNT && loader_have(load, list); id++) {
        const char *value = load->settings.value[id];
        if (!load->consulted[id] || !value)
            continue;
        list[info->setting_count++] =
            (mmt_setting_info){setting_describe(id)->name, value, keep(load, load->settings.origin[id])};
        if (id != SETTING_VOCABULARY) /* its content counts, wherever it lies */
            load->fingerprint = fingerprint_add(load->fingerprint + id, value, strlen(value));
    }
    info->settings = list;
}

static void load_family(loader *load, mmt_model *model) {
    model->weights = arena_zeroed(&model->memory, 1, model->family->weights_size);
    LOADER_TRY(load, settings_from_files(&load->settings, load->file, load->kind->name, load->error));
    if (!loader_have(load, model->weights))
        return;
    model->info.family = load->kind->name;
    model->info.backend = model->kernels.backend;
    model->info.precision = model->kernels.precision;
    model->head.missing = "this checkpoint has no head that is supported: name a linear layer with --head "
                          "(the setting \"head\")";
    model->family->load(load, model);
    loader_read(load);
    if (load->status == MMT_OK && model->family->complete)
        model->family->complete(load, model);

    describe_tensors(load, &model->info);
    describe_settings(load, &model->info);
    if (load->options->fingerprint) {
        const uint32_t words =
            model->text.tokenizer ? tokenizer_describe(model->text.tokenizer)->fingerprint : 0;
        model->info.fingerprint = fingerprint_add(load->fingerprint, &words, sizeof words);
    }
}

mmt_status model_load(checkpoint *file, bool random, const mmt_load_options *options, mmt_model *model,
                      mmt_error *error) {
    TRY(kernels_select(options->backend, options->precision, &model->kernels, error));
    const signature *kinds[COUNT_OF(families)];
    for (size_t i = 0; i < COUNT_OF(families); i++)
        kinds[i] = &families[i]->signature;

    loader load = {.file = file,
                   .options = options,
                   .kernels = &model->kernels,
                   .memory = &model->memory,
                   .values = &model->values,
                   .error = error};
    loader_begin(&load, kinds, COUNT_OF(kinds));
    if (random)
        LOADER_TRY(&load, offer_random_defaults(&load.settings, error));
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (load.kind == kinds[i]) {
            model->family = families[i];
            load_family(&load, model);
        }
    return loader_end(&load);
}

void model_release(mmt_model *model) {
    arena_free(&model->values);
    arena_free(&model->memory);
}
