/* Turns settings into the recipe by which a model reads pictures. */
#include "load/companions.h"
#include "load/parts.h"

#include <math.h>

static void load_image_size(loader *load, image_recipe *recipe, size_t patch, size_t patches) {
    const size_t side = (size_t)lround(sqrt((double)patches));
    if (side * side == patches && patches > 0)
        loader_offer(load, SETTING_IMAGE_SIZE, NAME(load, "%zux%zu", side * patch, side * patch), "tensors");
    if (!loader_setting(load, SETTING_IMAGE_SIZE, NULL)) {
        loader_fail(load, MMT_ERROR_SETTING,
                    "the model has %zu patches, which is not a square: give the setting \"image_size\" (HxW)",
                    patches);
        return;
    }
    size_t sizes[2];
    const size_t count = setting_sizes(&load->settings, SETTING_IMAGE_SIZE, sizes);
    recipe->height = sizes[0];
    recipe->width = sizes[count - 1];
    const size_t made = size_mul(recipe->height / patch, recipe->width / patch);
    if ((patches && made != patches) || made == 0)
        loader_fail(
            load, MMT_ERROR_SETTING,
            "image_size is %s (from %s), which makes %zu patches of %zu pixels, but the model has %zu",
            load->settings.value[SETTING_IMAGE_SIZE], load->settings.origin[SETTING_IMAGE_SIZE], made, patch,
            patches);
}

static void load_fit(loader *load, image_recipe *recipe, const processor_class *defaults) {
    const char *fallback = defaults->divisor     ? defaults->size
                           : defaults->crop_size ? defaults->size
                           : defaults->crops     ? NAME(load, "%zu", size_min(recipe->height, recipe->width))
                                                 : "stretch";
    if (!loader_setting(load, SETTING_RESIZE, fallback))
        return;
    size_t sizes[2];
    const size_t count = setting_sizes(&load->settings, SETTING_RESIZE, sizes);
    recipe->fit = count == 1 ? FIT_SHORT_SIDE : FIT_STRETCH;
    recipe->short_side = count == 1 ? sizes[0] : 0;
    recipe->resize_height = count == 2 ? sizes[0] : recipe->height;
    recipe->resize_width = count == 2 ? sizes[1] : recipe->width;
    if (!defaults->divisor) {
        recipe->rounding =
            (crop_rounding)loader_choice(load, SETTING_CROP_ROUNDING, defaults->name ? "floor" : "even",
                                         CHOICES({"even", CROP_ROUND_EVEN}, {"floor", CROP_ROUND_FLOOR}));
    } else if (count == 1 && loader_setting(load, SETTING_SIZE_DIVISOR, defaults->divisor)) {
        recipe->fit = FIT_KEEP_PROPORTIONS;
        recipe->divisor = setting_size(&load->settings, SETTING_SIZE_DIVISOR);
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
                    setting_name(id));
}

static backdrop load_background(loader *load) {
    if (!loader_setting(load, SETTING_BACKGROUND, NULL))
        return (backdrop){.rule = BACKDROP_IF_NEEDED};
    if (setting_is(&load->settings, SETTING_BACKGROUND, "none"))
        return (backdrop){.rule = BACKDROP_NONE};
    double levels[3];
    setting_reals(&load->settings, SETTING_BACKGROUND, levels);
    return (backdrop){BACKDROP_COLOUR, {(uint8_t)levels[0], (uint8_t)levels[1], (uint8_t)levels[2]}};
}

void load_patches(loader *load, patch_layer *layer, const char *stem, size_t dim, unsigned flags) {
    const char *weight = NAME(load, "%sweight", stem);
    const size_t channels = loader_agree(load, SETTING_CHANNELS, tensor_size(load, weight, 4, 1));
    layer->size = loader_agree(load, SETTING_PATCH_SIZE, tensor_size(load, weight, 4, 2));
    if (channels != 1 && channels != 3)
        loader_fail(load, MMT_ERROR_UNSUPPORTED, "tensor %s has %zu channels; 1 and 3 are supported", weight,
                    channels);
    bind_linear(load, &layer->projection, stem, SHAPE(dim, channels, layer->size, layer->size),
                flags | BIND_FINE);
    load->info->channels = channels;
}

void load_pictures(loader *load, image_recipe *recipe, size_t patches, const processor_class *usual) {
    static const processor_class to_tensor = {.filter = "bilinear", .mean = "0", .std = "1"};
    const processor_class *defaults = usual ? usual : &to_tensor;
    load_processor(load, usual);
    if (load->status != MMT_OK)
        return;
    recipe->channels = load->info->channels;
    recipe->patch_size = setting_size(&load->settings, SETTING_PATCH_SIZE);
    if (!patches)
        loader_offer(load, SETTING_IMAGE_SIZE, defaults->crop_size, "default");
    load_image_size(load, recipe, recipe->patch_size, patches);
    recipe->max_patches = MAX_SEQUENCE;
    LOADER_TRY(load, check_patches(recipe, recipe->height, recipe->width, load->error));
    load_fit(load, recipe, defaults);
    if (!patches && setting_is_callers(&load->settings, SETTING_IMAGE_SIZE) &&
        !setting_is_callers(&load->settings, SETTING_RESIZE) && recipe->fit == FIT_SHORT_SIDE &&
        recipe->short_side < size_max(recipe->height, recipe->width))
        loader_fail(load, MMT_ERROR_SETTING,
                    "pictures are resized to a short side of %zu, which does not fill this image_size: "
                    "give the setting \"resize\" too",
                    recipe->short_side);
    recipe->filter =
        (image_filter)loader_choice(load, SETTING_FILTER, defaults->filter,
                                    CHOICES({"bilinear", FILTER_BILINEAR}, {"bicubic", FILTER_BICUBIC}));
    if (loader_setting(load, SETTING_RESCALE, "0.00392156862745098"))
        recipe->rescale = setting_real(&load->settings, SETTING_RESCALE);
    load_per_channel(load, SETTING_MEAN, defaults->mean, recipe->channels, recipe->mean);
    load_per_channel(load, SETTING_STD, defaults->std, recipe->channels, recipe->std);
    recipe->exif = loader_flag(load, SETTING_EXIF, "yes");
    recipe->background = load_background(load);
    load->info->image_height = recipe->height;
    load->info->image_width = recipe->width;
}
