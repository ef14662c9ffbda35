/* Turns settings into the recipes by which a model reads pictures and texts. */
#include "models/load/parts.h"

#include <math.h>

static void load_image_size(loader *load, image_recipe *recipe, size_t patch, size_t patches) {
    const size_t side = (size_t)lround(sqrt((double)patches));
    if (side * side == patches && patches > 0) {
        const char *text = NAME(load, "%zux%zu", side * patch, side * patch);
        LOADER_TRY(load, settings_offer(&load->settings, SETTING_IMAGE_SIZE, text, "tensors", load->error));
    }
    if (!loader_setting(load, SETTING_IMAGE_SIZE, NULL)) {
        loader_fail(load, MMT_ERROR_SETTING,
                    "the model has %zu patches, which is not a square: give --image-size HxW (the setting "
                    "\"image_size\")",
                    patches);
        return;
    }
    size_t sizes[2];
    const size_t count = setting_sizes(&load->settings, SETTING_IMAGE_SIZE, sizes);
    recipe->height = sizes[0];
    recipe->width = sizes[count - 1];
    const size_t made = size_mul(recipe->height / patch, recipe->width / patch);
    if (made != patches || made == 0)
        loader_fail(
            load, MMT_ERROR_SETTING,
            "image_size is %s (from %s), which makes %zu patches of %zu pixels, but the model has %zu",
            load->settings.value[SETTING_IMAGE_SIZE], load->settings.origin[SETTING_IMAGE_SIZE], made, patch,
            patches);
}

static void load_fit(loader *load, image_recipe *recipe, size_t patch, const picture_defaults *defaults) {
    const char *fallback =
        defaults->resize ? defaults->resize : NAME(load, "%zu", size_min(recipe->height, recipe->width));
    if (!loader_setting(load, SETTING_RESIZE, fallback))
        return;
    size_t sizes[2];
    const size_t count = setting_sizes(&load->settings, SETTING_RESIZE, sizes);
    recipe->fit = count == 1 ? FIT_SHORT_SIDE : FIT_STRETCH;
    recipe->short_side = count == 1 ? sizes[0] : 0;
    recipe->resize_height = count == 2 ? sizes[0] : recipe->height;
    recipe->resize_width = count == 2 ? sizes[1] : recipe->width;
    if (!defaults->divisor) {
        recipe->rounding = (crop_rounding)loader_choice(load, SETTING_CROP_ROUNDING, defaults->rounding);
    } else if (count == 1 && loader_setting(load, SETTING_SIZE_DIVISOR, defaults->divisor)) {
        recipe->fit = FIT_KEEP_PROPORTIONS;
        recipe->divisor = setting_size(&load->settings, SETTING_SIZE_DIVISOR);
        recipe->least_side = patch;
    }
}

static void load_per_channel(loader *load, setting_id id, const char *fallback, size_t channels,
                             double values[3]) {
    if (!loader_setting(load, id, fallback))
        return;
    if (setting_reals(&load->settings, id, values) == 1)
        values[1] = values[2] = values[0];
    else if (channels == 1 && (values[0] != values[1] || values[0] != values[2]))
        loader_fail(load, MMT_ERROR_SETTING, "%s has three values, but the model has one channel",
                    setting_describe(id)->name);
}

void load_pictures(loader *load, mmt_model *model, patch_layer *layer, const char *stem, unsigned flags,
                   size_t dim, size_t patches, const picture_defaults *defaults) {
    image_recipe *recipe = &model->image;
    const char *weight = NAME(load, "%sweight", stem);
    const size_t channels = loader_agree(load, SETTING_CHANNELS, tensor_size(load, weight, 4, 1));
    const size_t patch = loader_agree(load, SETTING_PATCH_SIZE, tensor_size(load, weight, 4, 2));
    if (channels != 1 && channels != 3)
        loader_fail(load, MMT_ERROR_UNSUPPORTED, "tensor %s has %zu channels; 1 and 3 are supported", weight,
                    channels);
    bind_linear(load, &layer->projection, stem, SHAPE(dim, channels, patch, patch), flags);
    model->patch_size = layer->size = patch;

    recipe->channels = channels;
    load_image_size(load, recipe, patch, patches);
    load_fit(load, recipe, patch, defaults);
    recipe->filter = (image_filter)loader_choice(load, SETTING_FILTER, defaults->filter);
    if (loader_setting(load, SETTING_RESCALE, "0.00392156862745098"))
        recipe->rescale = setting_real(&load->settings, SETTING_RESCALE);
    load_per_channel(load, SETTING_MEAN, defaults->mean, channels, recipe->mean);
    load_per_channel(load, SETTING_STD, defaults->std, channels, recipe->std);
    recipe->exif = loader_choice(load, SETTING_EXIF, "yes");

    model->info.channels = channels;
    model->info.image_height = recipe->height;
    model->info.image_width = recipe->width;
}

static int optional_choice(loader *load, setting_id id, const char *fallback) {
    return loader_setting(load, id, fallback) ? (int)setting_choice(&load->settings, id) : -1;
}

/* Shows, among the settings in force, what the tokenizer's files decided. */
static void record_tokenizer(loader *load, const tokenizer_info *about) {
    static const char *const kinds[] = {"basic_english", "wordpiece", "clip_bpe"};
    const char *origin = "tokenizer files";
    LOADER_TRY(load, settings_offer(&load->settings, SETTING_VOCABULARY, about->source, origin, load->error));
    if (about->kind >= 0)
        LOADER_TRY(load, settings_offer(&load->settings, SETTING_TOKENIZER, kinds[about->kind], origin,
                                        load->error));
    if (about->kind == TOKENIZER_WORDPIECE)
        LOADER_TRY(load, settings_offer(&load->settings, SETTING_LOWERCASE, about->lowercase ? "yes" : "no",
                                        origin, load->error));
}

matrix load_texts(loader *load, mmt_model *model, const char *table, size_t dim, size_t max_tokens,
                  const char *kind) {
    text_recipe *recipe = &model->text;
    model->info.vocab_size = recipe->vocab_size =
        loader_agree(load, SETTING_VOCAB_SIZE, tensor_size(load, table, 2, 0));
    model->info.max_tokens = recipe->max_tokens = loader_agree(load, SETTING_MAX_TOKENS, max_tokens);
    const matrix embedding = bind_tensor(load, table, SHAPE(recipe->vocab_size, dim));

    const tokenizer_options options = {
        .folder = load->file->folder,
        .vocabulary =
            loader_setting(load, SETTING_VOCABULARY, NULL) ? load->settings.value[SETTING_VOCABULARY] : NULL,
        .kind = optional_choice(load, SETTING_TOKENIZER, kind),
        .lowercase = optional_choice(load, SETTING_LOWERCASE, NULL),
        .vocab_size = recipe->vocab_size,
    };
    LOADER_TRY(load, tokenizer_load(&options, load->memory, &recipe->tokenizer, load->error));
    if (load->status == MMT_OK && recipe->tokenizer)
        record_tokenizer(load, tokenizer_describe(recipe->tokenizer));
    return embedding;
}

void load_padding(loader *load, mmt_model *model, bool masked) {
    text_recipe *recipe = &model->text;
    recipe->padding_unknown = !loader_setting(load, SETTING_PAD_TO, NULL);
    recipe->pad_to = recipe->padding_unknown ? 0 : setting_size(&load->settings, SETTING_PAD_TO);
    if (recipe->pad_to > recipe->max_tokens)
        loader_fail(load, MMT_ERROR_SETTING, "pad_to is %zu, but the model takes at most %zu ids",
                    recipe->pad_to, recipe->max_tokens);

    const int32_t listed = recipe->tokenizer ? tokenizer_describe(recipe->tokenizer)->pad_id : -1;
    if (listed >= 0) {
        const char *text = NAME(load, "%d", listed);
        LOADER_TRY(load,
                   settings_offer(&load->settings, SETTING_PAD_ID, text, "tokenizer files", load->error));
    }
    const bool known = loader_setting(load, SETTING_PAD_ID, recipe->tokenizer ? NULL : "1");
    const size_t pad_id = known ? setting_size(&load->settings, SETTING_PAD_ID) : 0;
    if (!known && (masked || recipe->pad_to))
        loader_fail(load, MMT_ERROR_SETTING,
                    "the vocabulary has neither <pad> nor [PAD]: give --pad-id N (the setting \"pad_id\")");
    if (recipe->pad_to && pad_id >= recipe->vocab_size)
        loader_fail(load, MMT_ERROR_SETTING, "pad_id %zu is outside the model's vocabulary (0 to %zu)",
                    pad_id, recipe->vocab_size - 1);
    recipe->pad_id = (int32_t)size_min(pad_id, INT32_MAX);
}
