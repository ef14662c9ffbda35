/* Loading, describing and freeing models. */
#include "api/api.h"

#include <stdlib.h>

const char *mmt_version(void) {
    return MMT_VERSION;
}

static mmt_status begin_load(const mmt_load_options *given, mmt_load_options *options, mmt_model **model,
                             mmt_error *error) {
    error_clear(error);
    REQUIRE(model, error);
    *model = NULL;
    return read_load_options(given, options, error);
}

/* `opened` is how opening the files went. They are closed in any case. */
static mmt_status finish_load(mmt_status opened, model_files *files, const mmt_setting *defaults,
                              const mmt_load_options *options, mmt_model **model, mmt_error *error) {
    mmt_model *made = opened == MMT_OK ? calloc(1, sizeof *made) : NULL;
    mmt_status status = opened;
    if (opened == MMT_OK)
        status = made ? model_load(files, defaults, options, made, error) : FAIL_MEMORY(error);
    model_files_close(files);
    if (status == MMT_OK)
        *model = made;
    else
        mmt_model_free(made);
    return status;
}

mmt_status mmt_model_load(const char *path, const mmt_load_options *options, mmt_model **model,
                          mmt_error *error) {
    HOLD_CANCELLATION;
    mmt_load_options known;
    model_files files = {0};
    TRY(begin_load(options, &known, model, error));
    REQUIRE(path, error);
    return finish_load(model_files_open(path, &files, error), &files, NULL, &known, model, error);
}

mmt_status mmt_model_load_memory(const void *bytes, size_t size, const mmt_load_options *options,
                                 mmt_model **model, mmt_error *error) {
    HOLD_CANCELLATION;
    mmt_load_options known;
    model_files files = {0};
    TRY(begin_load(options, &known, model, error));
    REQUIRE(bytes, error);
    return finish_load(checkpoint_open_memory((byte_span){bytes, size}, &files.weights, error), &files, NULL,
                       &known, model, error);
}

mmt_status mmt_model_random(uint64_t seed, const mmt_load_options *options, mmt_model **model,
                            mmt_error *error) {
    HOLD_CANCELLATION;
    mmt_load_options known;
    model_files files = {0};
    TRY(begin_load(options, &known, model, error));
    return finish_load(model_random_checkpoint(seed, &known, &files.weights, error), &files,
                       RANDOM_MODEL_DEFAULTS, &known, model, error);
}

void mmt_model_free(mmt_model *model) {
    if (model)
        model_release(model);
    free(model);
}

const mmt_info *mmt_model_info(const mmt_model *model) {
    return model ? &model->info : NULL;
}

const char *mmt_model_token(const mmt_model *model, int32_t id) {
    return model ? tokenizer_token(model->text.tokenizer, id) : NULL;
}

const mmt_setting_help *mmt_setting_describe(size_t index) {
    return index < MODEL_SETTING_COUNT ? &SETTING_TABLE[index].help : NULL;
}
