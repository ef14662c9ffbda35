/* The settings that come with the weights: metadata, config.json and the image processor's file. */
#include "weights/config.h"

/* A key of one of transformers' config classes. It leaves out what equals the class's default; `fallback` is
 * that default, for what the tensors don't tell. */
typedef struct config_key {
    const char *name;
    setting_id id;
    const char *fallback;
} config_key;

static const config_key size_keys[] = {
    {"hidden_size", SETTING_DIM, NULL},
    {"num_hidden_layers", SETTING_DEPTH, NULL},
    {"intermediate_size", SETTING_MLP_DIM, NULL},
    {"image_size", SETTING_IMAGE_SIZE, NULL},
    {"patch_size", SETTING_PATCH_SIZE, NULL},
    {"num_channels", SETTING_CHANNELS, NULL},
    {0},
};
static const config_key text_size_keys[] = {
    {"vocab_size", SETTING_VOCAB_SIZE, NULL},
    {"max_position_embeddings", SETTING_MAX_TOKENS, NULL},
    {0},
};
static const config_key vit_keys[] = {
    /* ViLT's too */
    {"num_attention_heads", SETTING_HEADS, "12"},
    {"layer_norm_eps", SETTING_NORM_EPS, "1e-12"},
    {"hidden_act", SETTING_ACTIVATION, "gelu"},
    {"problem_type", SETTING_SCORING, NULL},
    {0},
};
static const config_key clip_vision_keys[] = {
    {"num_attention_heads", SETTING_HEADS, "12"},
    {"layer_norm_eps", SETTING_NORM_EPS, "1e-5"},
    {"hidden_act", SETTING_ACTIVATION, "quick_gelu"},
    {0},
};
static const config_key clip_text_keys[] = {
    {"num_attention_heads", SETTING_TEXT_HEADS, "8"},
    {"layer_norm_eps", SETTING_TEXT_NORM_EPS, "1e-5"},
    {"hidden_act", SETTING_TEXT_ACTIVATION, "quick_gelu"},
    {"eos_token_id", SETTING_EOS_ID, "49407"},
    {0},
};

typedef struct model_config {
    config json;
    const char *folder;
    bool typed; /* it has a model_type, so class defaults hold for the keys that it lacks */
} model_config;

static mmt_status read_keys(const model_config *from, const config_key *keys) {
    for (const config_key *key = keys; key->name; key++)
        TRY(config_offer(&from->json, key->name, key->id, from->typed ? key->fallback : NULL));
    return MMT_OK;
}

static mmt_status check_maths(const config *from) {
    TRY(config_require(from, "qkv_bias", "true"));
    TRY(config_require(from, "position_embedding_type", "absolute"));
    TRY(config_require(from, "max_image_length", "-1")); /* otherwise ViLT drops patches at random */
    TRY(config_require(from, "pruned_heads", "{}"));
    return config_require(from, "quantization_config", NULL);
}

/* ---- Our own names, in metadata and in the configs of our own families ---- */

/* A model from the internet may not have other files read as its vocabulary. */
static mmt_status read_vocabulary_path(const config *from, const char *folder, const char *name,
                                       const char *path) {
    if (!folder || from->all->value[SETTING_VOCABULARY])
        return MMT_OK;
    if (path[0] == '/' || strncmp(path, "../", 3) == 0 || strstr(path, "/../"))
        return FAIL(from->error, MMT_ERROR_SETTING,
                    "%s '%.200s' must be a path within the model's folder; give any other as a setting", name,
                    path);
    const char *joined = arena_printf(from->scratch, "%s/%s", folder, path);
    if (!joined)
        return FAIL_MEMORY(from->error);
    return settings_state(from->all, SETTING_VOCABULARY, name, joined, from->origin, from->error);
}

/* Files hold much that is not a setting. A prefix is needed before the family, and so the files, are known.
 */
static mmt_status read_named(const config *from, const char *folder, const char *name, const char *value) {
    const setting_id id = setting_named(name);
    if (id == SETTING_COUNT || id == SETTING_PREFIX)
        return MMT_OK;
    if (id == SETTING_VOCABULARY)
        return read_vocabulary_path(from, folder, name, value);
    return settings_state(from->all, id, name, value, from->origin, from->error);
}

static mmt_status read_own(const model_config *from) {
    const char *name;
    json_t *value;
    json_object_foreach(from->json.object, name, value) {
        const setting_id id = setting_named(name);
        if (id == SETTING_COUNT || (json_is_null(value) && id != SETTING_PAD_TO))
            continue;
        const char *text = json_is_null(value) ? "none" : config_text(&from->json, value);
        if (!text)
            return FAIL_MEMORY(from->json.error);
        TRY(read_named(&from->json, from->folder, name, text));
    }
    return MMT_OK;
}

/* ---- transformers' configs ---- */

/* Every config has two made-up labels unless it was given some, whatever its head. */
static bool has_labels(const config *from) {
    const json_t *labels = config_get(from, "id2label");
    const char *first = json_string_value(json_object_get(labels, "0"));
    return !(json_object_size(labels) == 2 && first && strcmp(first, "LABEL_0") == 0);
}

static mmt_status read_vit(const model_config *from) {
    TRY(read_keys(from, vit_keys));
    TRY(read_keys(from, size_keys));
    return has_labels(&from->json) ? config_offer(&from->json, "id2label", SETTING_LABELS, NULL) : MMT_OK;
}

static mmt_status read_vilt(const model_config *from) {
    TRY(read_vit(from));
    return read_keys(from, text_size_keys);
}

static mmt_status read_clip_vision(const model_config *from) {
    TRY(read_keys(from, clip_vision_keys));
    return read_keys(from, size_keys);
}

static mmt_status read_clip_text(const model_config *from) {
    TRY(read_keys(from, clip_text_keys));
    return read_keys(from, text_size_keys);
}

typedef mmt_status config_reader(const model_config *from);

/* Old files have a tower's config twice, and the one under `old_key` then replaces the other whole. */
static mmt_status read_tower(const model_config *from, const char *key, const char *old_key,
                             config_reader *read) {
    model_config tower = *from;
    if (config_get(&from->json, old_key))
        key = old_key;
    tower.json.object = config_get(&from->json, key);
    if (tower.json.object && !json_is_object(tower.json.object))
        return FAIL(from->json.error, MMT_ERROR_FORMAT, "%s is not a JSON object", key);
    TRY(error_at(from->json.error, check_maths(&tower.json), key));
    return error_at(from->json.error, read(&tower), key);
}

static mmt_status read_clip(const model_config *from) {
    TRY(read_tower(from, "vision_config", "vision_config_dict", read_clip_vision));
    return read_tower(from, "text_config", "text_config_dict", read_clip_text);
}

typedef struct model_type {
    const char *name, *family;
    config_reader *read;
} model_type;

static const model_type model_types[] = {
    {"mmt", "mmt", read_own},
    {"text-classifier", "text-classifier", read_own},
    {"vilt", "vilt", read_vilt},
    {"vit", "vit", read_vit},
    {"clip", "clip", read_clip},
    {"clip_vision_model", "clip", read_clip_vision},
    {"clip_text_model", "clip", read_clip_text},
};

static const model_type *find_model_type(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(model_types); i++)
        if (same_word(name, model_types[i].name))
            return &model_types[i];
    return NULL;
}

static mmt_status read_model_config(const config *from, const checkpoint *file, const char *family) {
    const json_t *stated = config_get(from, "model_type");
    const char *name = stated ? config_text(from, stated) : family;
    if (stated && !name)
        return FAIL_MEMORY(from->error);
    const model_type *type = find_model_type(name);
    const bool fits = type && family && strcmp(type->family, family) == 0;
    if (family && !file->given_as_folder && !(stated && fits))
        return MMT_OK; /* it is about something else */
    if (stated && !type)
        return FAIL(
            from->error, MMT_ERROR_UNSUPPORTED,
            "model_type is '%.100s', which is not supported; use mmt, text-classifier, vilt, vit or clip",
            name);
    if (!family || !type)
        return MMT_OK;
    if (!fits)
        return FAIL(from->error, MMT_ERROR_SETTING, "model_type is '%s', but the tensors are those of %s",
                    name, family);
    if (!json_is_object(from->object))
        return FAIL(from->error, MMT_ERROR_FORMAT, "not a JSON object");
    TRY(check_maths(from));
    return type->read(&(model_config){*from, file->folder, stated != NULL});
}

/* ---- The files ---- */

typedef mmt_status file_reader(const config *from, const checkpoint *file, const char *family);

static mmt_status read_preprocessor(const config *from, const checkpoint *file, const char *family) {
    (void)file;
    return preprocessor_read(from, family);
}

/* Reads the file `from.origin`, or the part of it under `key`. *found tells whether there was one. */
static mmt_status read_file(config from, const char *key, file_reader *read, const checkpoint *file,
                            const char *family, bool *found) {
    json_t *root;
    TRY(json_read_optional(file->folder, from.origin, &root, from.error));
    from.object = root;
    if (key)
        from.object = config_get(&from, key);
    *found = from.object != NULL;
    const mmt_status status = *found ? read(&from, file, family) : MMT_OK;
    json_decref(root);
    if (status == MMT_OK)
        return MMT_OK;
    return error_at(from.error, status, arena_printf(from.scratch, "%s/%s", file->folder, from.origin));
}

static mmt_status read_all(config from, const checkpoint *file, const char *family) {
    bool found;
    from.origin = "metadata";
    for (size_t i = 0; family && i < file->metadata_count; i++) {
        const mmt_status status =
            read_named(&from, file->folder, file->metadata[i].name, file->metadata[i].value);
        TRY(error_at(from.error, error_at(from.error, status, from.origin), file->name));
    }
    from.origin = "config.json";
    TRY(read_file(from, NULL, read_model_config, file, family, &found));
    if (!family || strcmp(family, "text-classifier") == 0)
        return MMT_OK;
    from.origin = "processor_config.json";
    TRY(read_file(from, "image_processor", read_preprocessor, file, family, &found));
    from.origin = "preprocessor_config.json";
    return found ? MMT_OK : read_file(from, NULL, read_preprocessor, file, family, &found);
}

mmt_status settings_from_files(settings *all, const checkpoint *file, const char *family, mmt_error *error) {
    arena scratch = {0};
    const mmt_status status =
        read_all((config){.all = all, .scratch = &scratch, .error = error}, file, family);
    arena_free(&scratch);
    return status;
}
