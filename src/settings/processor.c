#include "settings/processor.h"

static bool is_class(const char *type, const char *name) {
    const size_t length = strlen(name);
    return strncmp(type, name, length) == 0 && (strstr(type, "ImageProcessor") == type + length ||
                                                strstr(type, "FeatureExtractor") == type + length);
}

static mmt_status find_class(const config *from, const processor_class *usual, const processor_class *classes,
                             processor_class *class) {
    const char *type = json_string_value(config_get(from, "image_processor_type")), *accepted = "";
    if (!type)
        type = json_string_value(config_get(from, "feature_extractor_type"));
    for (const processor_class *known = classes; type && known->name; known++) {
        if (!known->divisor != !(usual && usual->divisor))
            continue;
        *class = *known;
        if (is_class(type, known->name))
            return MMT_OK;
        if (!(accepted = arena_printf(from->scratch, "%s%s%sImageProcessor", accepted, *accepted ? ", " : "",
                                      known->name)))
            return FAIL_MEMORY(from->error);
    }
    if (type)
        return FAIL(from->error, MMT_ERROR_UNSUPPORTED, "%.100s is not supported for this model; use %s",
                    type, accepted);
    if (usual) {
        *class = *usual;
        return MMT_OK;
    }
    /* Written by hand, for a model that has no class. */
    *class = (processor_class){.crops = config_get(from, "crop_size") ||
                                        json_is_true(config_get(from, "do_center_crop"))};
    return MMT_OK;
}

/* Leaves *flag as it is if the key is absent. transformers takes null for false. */
static mmt_status read_flag(const config *from, const char *key, bool *flag) {
    const json_t *value = config_find(from, key);
    if (value && !json_is_boolean(value) && !json_is_null(value))
        return FAIL(from->error, MMT_ERROR_SETTING, "%s must be true or false", key);
    if (value)
        *flag = json_is_true(value);
    return MMT_OK;
}

static mmt_status offer(const config *from, setting_id id, const char *value) {
    return settings_offer(from->all, id, value, from->origin, from->error);
}

static mmt_status read_values(const config *from, const processor_class *class) {
    bool rescales = true, normalises = true;
    TRY(read_flag(from, "do_rescale", &rescales));
    TRY(read_flag(from, "do_normalize", &normalises));
    TRY(config_offer(from, "resample", SETTING_FILTER, class->filter));
    TRY(rescales ? config_offer(from, "rescale_factor", SETTING_RESCALE, NULL)
                 : offer(from, SETTING_RESCALE, "1"));
    TRY(normalises ? config_offer(from, "image_mean", SETTING_MEAN, class->mean)
                   : offer(from, SETTING_MEAN, "0"));
    return normalises ? config_offer(from, "image_std", SETTING_STD, class->std)
                      : offer(from, SETTING_STD, "1");
}

/* A size in any of its spellings, checked. */
typedef struct stated_size {
    const char *text; /* N or HxW; NULL if there is none */
    size_t sides[2];
    bool short_side;
} stated_size;

static mmt_status read_size(const config *from, const char *key, const char *fallback, bool bare_is_short,
                            stated_size *size) {
    settings checked = {.memory = from->scratch};
    config outer = *from, inner = *from;
    outer.all = inner.all = &checked;
    inner.object = config_get(from, key);
    const bool named_short = config_get(&inner, "shortest_edge") != NULL;
    TRY(config_require(&inner, "longest_edge", NULL));
    TRY(named_short ? config_offer(&inner, "shortest_edge", SETTING_IMAGE_SIZE, NULL)
                    : config_offer(&outer, key, SETTING_IMAGE_SIZE, fallback));
    *size = (stated_size){.text = checked.value[SETTING_IMAGE_SIZE]};
    if (!size->text)
        return MMT_OK;
    const bool bare = setting_sizes(&checked, SETTING_IMAGE_SIZE, size->sides) == 1;
    size->short_side = bare && (named_short || bare_is_short);
    if (!size->short_side)
        size->text = arena_printf(from->scratch, "%zux%zu", size->sides[0], size->sides[1]);
    return size->text ? MMT_OK : FAIL_MEMORY(from->error);
}

/* The size of what the processor gives is the size that the model reads. */
static mmt_status offer_image_size(const config *from, const stated_size *size) {
    if (!size->text)
        return MMT_OK;
    if (size->short_side)
        return FAIL(from->error, MMT_ERROR_UNSUPPORTED,
                    "a short side of %s gives pictures of any shape; add do_center_crop and a crop_size",
                    size->text);
    TRY(offer(from, SETTING_IMAGE_SIZE, size->text));
    size_t sides[2];
    setting_sizes(from->all, SETTING_IMAGE_SIZE, sides);
    const char *origin = from->all->origin[SETTING_IMAGE_SIZE];
    if (!setting_is_callers(from->all, SETTING_IMAGE_SIZE) &&
        (sides[0] != size->sides[0] || sides[1] != size->sides[1]))
        return FAIL(from->error, MMT_ERROR_SETTING,
                    "it makes pictures of %s, but image_size in %s is %zux%zu", size->text, origin, sides[0],
                    sides[1]);
    return MMT_OK;
}

static mmt_status read_fixed_shape(const config *from, const processor_class *class) {
    bool crops = class->crops, square = !class->crops || class->square;
    stated_size size, crop;
    TRY(read_flag(from, "do_center_crop", &crops));
    TRY(read_flag(from, "default_to_square", &square));
    TRY(read_size(from, "size", class->size, !square, &size));
    TRY(offer(from, SETTING_CROP_ROUNDING, "floor"));
    if (!crops) {
        TRY(offer_image_size(from, &size));
        return offer(from, SETTING_RESIZE, "stretch");
    }
    TRY(read_size(from, "crop_size",
                  class->crop_size ? class->crop_size
                  : class->crops   ? class->size
                                   : NULL,
                  false, &crop));
    if (!size.text)
        return FAIL(from->error, MMT_ERROR_SETTING, "it crops, but has no size to resize to first");
    TRY(offer_image_size(from, &crop));
    return offer(from, SETTING_RESIZE, size.text);
}

static mmt_status read_kept_shape(const config *from, const processor_class *class) {
    stated_size size;
    TRY(read_size(from, "size", class->size, true, &size));
    if (!size.short_side)
        return FAIL(from->error, MMT_ERROR_UNSUPPORTED,
                    "size is %s, and this processor takes only a shortest_edge", size.text);
    TRY(offer(from, SETTING_RESIZE, size.text));
    return config_offer(from, "size_divisor", SETTING_SIZE_DIVISOR, NULL);
}

mmt_status processor_read(const config *from, const processor_class *usual, const processor_class *classes) {
    if (!json_is_object(from->object))
        return FAIL(from->error, MMT_ERROR_FORMAT, "not a JSON object");
    processor_class class;
    bool resizes = true;
    TRY(find_class(from, usual, classes, &class));
    TRY(read_flag(from, "do_resize", &resizes));
    if (!resizes && !from->all->value[SETTING_RESIZE])
        return FAIL(from->error, MMT_ERROR_UNSUPPORTED, "do_resize is off, and only true is supported");
    TRY(config_require(from, "use_square_size", "false"));
    TRY(config_require(from, "pad_size", NULL));
    TRY(config_require(from, "crop_pct", NULL));
    TRY(read_values(from, &class));
    return class.divisor ? read_kept_shape(from, &class) : read_fixed_shape(from, &class);
}
