#include "support/tiers.h"

const kernel_table *test_tiers(void) {
    static const char *const precisions[] = {"f32", "i16", "i8"};
    static kernel_table tables[32];
    if (tables->backend)
        return tables;
    size_t count = 0;
    for (const char *const *name = KERNEL_NAMES; *name; name++)
        for (size_t p = 0; p < COUNT_OF(precisions); p++)
            count += kernels_select(*name, precisions[p], &tables[count], NULL) == MMT_OK;
    tables[count] = (kernel_table){0};
    assert_true(!HAS_LIBRARIES || strcmp(tables[count - 1].backend, "blas") == 0);
    return tables;
}

double precision_bound(const kernel_table *tier) {
    return tier->format >= FORMAT_I8 ? 0.1 : tier->format >= FORMAT_I16 ? 2e-3 : 1e-5;
}

mmt_load_options test_options(const kernel_table *tier, const mmt_setting *settings) {
    mmt_load_options options = mmt_load_defaults();
    options.backend = tier ? tier->name : NULL;
    options.precision = tier ? tier->precision : NULL;
    options.settings = settings;
    while (settings && settings[options.setting_count].name)
        options.setting_count++;
    return options;
}

mmt_model *test_model(const char *path, const kernel_table *tier, const mmt_setting *settings) {
    const mmt_load_options options = test_options(tier, settings);
    mmt_model *model = NULL;
    mmt_error error;
    assert_ok(path ? mmt_model_load(path, &options, &model, &error)
                   : mmt_model_random(42, &options, &model, &error));
    return model;
}

mmt_session *test_session(size_t threads) {
    mmt_session_options options = mmt_session_defaults();
    options.threads = threads;
    mmt_session *session = NULL;
    mmt_error error;
    assert_ok(mmt_session_create(&options, &session, &error));
    return session;
}

mmt_input test_input(const mmt_model *model, size_t ids) {
    const mmt_info *info = mmt_model_info(model);
    mmt_input input = {0};
    if (info->channels) {
        const float *values = test_random_floats(info->channels * info->image_height * info->image_width, 1);
        input.image = mmt_image_floats(values, info->channels, info->image_height, info->image_width);
    }
    if (info->vocab_size && !(info->channels && info->one_modality)) {
        int32_t *values = ARENA_NEW(test_memory(), int32_t, ids);
        for (size_t i = 0; i < ids; i++)
            values[i] = (int32_t)(2 + test_random() % (info->vocab_size - 2));
        input.text = mmt_text_ids(values, size_min(ids, info->max_tokens));
    }
    return input;
}
