#include "cli/common/engine.h"

#include "cli/common/paths.h"

#include <stdlib.h>

static void name_unknown_tensors(const mmt_info *info) {
    enum { NAMED = 3 };
    const char *names = "";
    size_t count = 0;
    for (size_t i = 0; i < info->tensor_count; i++)
        if (info->tensors[i].unknown && count++ < NAMED)
            names = LASTING_TEXT("%s%s%s", names, count > 1 ? ", " : "", info->tensors[i].name);
    if (count > NAMED)
        names = LASTING_TEXT("%s and %zu more (mmt-inspect lists them)", names, count - NAMED);
    if (count)
        note("tensors that the %s family doesn't have are left alone: %s", info->family, names);
}

mmt_status engine_open(engine *loaded, const model_request *request, mmt_error *error) {
    *loaded = (engine){0};
    if (request->path)
        TRY(check_exists(request->path, "-m takes a local file or folder; nothing is downloaded", error));
    TRY(request->path ? mmt_model_load(request->path, &request->load, &loaded->model, error)
                      : mmt_model_random(request->seed, &request->load, &loaded->model, error));
    loaded->info = mmt_model_info(loaded->model);
    name_unknown_tensors(loaded->info);
    mmt_session_options options = mmt_session_defaults();
    options.threads = request->load.threads;
    return mmt_session_create(&options, &loaded->session, error);
}

void engine_close(engine *loaded) {
    mmt_session_free(loaded->session);
    mmt_model_free(loaded->model);
}

const char *engine_setting(const engine *loaded, const char *name) {
    for (size_t i = 0; i < loaded->info->setting_count; i++)
        if (strcmp(loaded->info->settings[i].name, name) == 0)
            return loaded->info->settings[i].value;
    return NULL;
}

mmt_input *made_up_inputs(const mmt_info *info, size_t count, size_t tokens) {
    const size_t values = size_mul(info->channels, size_mul(info->image_height, info->image_width));
    const size_t id_count = size_min(tokens, info->max_tokens);
    uint32_t noise = 1;
    mmt_input *inputs = LASTING(mmt_input, count);
    for (mmt_input *input = inputs; input < inputs + count; input++) {
        if (info->channels) {
            float *pixels = LASTING(float, values);
            for (size_t i = 0; i < values; i++)
                pixels[i] = (float)(noise = noise * 1664525 + 1013904223) * 0x1p-32f;
            input->image = mmt_image_floats(pixels, info->channels, info->image_height, info->image_width);
        }
        if (info->vocab_size && !(info->one_modality && info->channels)) {
            int32_t *ids = LASTING(int32_t, id_count);
            const size_t first = (noise = noise * 1664525 + 1013904223) >> 8;
            for (size_t i = 0; i < id_count; i++) /* consecutive, so they are not all padding */
                ids[i] = (int32_t)((first + i) % info->vocab_size);
            input->text = mmt_text_ids(ids, id_count);
        }
    }
    return inputs;
}
