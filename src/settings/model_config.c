#include "settings/model_config.h"

#include "base/file.h"

const config_type *config_type_named(const config_type *types, const char *name) {
    while (types->name && !same_word(name, types->name))
        types++;
    return types->name ? types : NULL;
}

/* The prefix is needed before the family, and so its files, are known. */
static setting_id setting_of_key(const char *name) {
    const setting_id id = setting_named(name);
    return id < MODEL_SETTING_COUNT && id != SETTING_PREFIX ? id : SETTING_COUNT;
}

bool config_has_settings(const config *from) {
    const char *name;
    json_t *value;
    json_object_foreach(from->object, name, value) {
        if (setting_of_key(name) != SETTING_COUNT)
            return true;
    }
    return false;
}

mmt_status config_state_named(const config *from, const char *folder, const char *name, const char *value) {
    const setting_id id = setting_of_key(name);
    if (id == SETTING_COUNT)
        return MMT_OK;
    if (SETTING_TABLE[id].kind == VALUE_PATH) {
        if (!folder || from->all->value[id])
            return MMT_OK;
        TRY(path_within(folder, name, value, from->scratch, &value, from->error));
    }
    return settings_state(from->all, id, name, value, from->origin, from->error);
}

/* transformers writes two made-up labels into every config that was given none, whatever its head. */
static bool is_placeholder(const json_t *labels) {
    const char *first = json_string_value(json_object_get(labels, "0"));
    return json_object_size(labels) == 2 && first && strcmp(first, "LABEL_0") == 0;
}

static mmt_status read_own_names(const config *from, const char *folder, bool from_transformers) {
    const char *name;
    json_t *value;
    json_object_foreach(from->object, name, value) {
        const setting_id id = setting_of_key(name);
        if (id == SETTING_COUNT || (json_is_null(value) && id != SETTING_PAD_TO) ||
            (from_transformers && is_placeholder(value)))
            continue;
        const char *text = json_is_null(value) ? "none" : config_text(from, value);
        if (!text)
            return FAIL_MEMORY(from->error);
        TRY(config_state_named(from, folder, name, text));
    }
    return MMT_OK;
}

static mmt_status check_maths(const config *from) {
    TRY(config_require(from, "position_embedding_type", "absolute"));
    TRY(config_require(from, "pruned_heads", "{}"));
    return config_require(from, "quantization_config", NULL);
}

static mmt_status read_keys(const config *from, const config_key *keys, tower_id tower, bool typed) {
    TRY(check_maths(from));
    for (const config_key *key = keys; key->name; key++)
        if (key->only)
            TRY(config_require(from, key->name, key->only));
        else if (!is_placeholder(config_get(from, key->name)))
            TRY(config_offer(from, key->name, setting_in(tower, key->id), typed ? key->fallback : NULL));
    return MMT_OK;
}

static mmt_status read_section(const config *from, const config_section *section, tower_id tower,
                               bool typed) {
    const char *name =
        section->old_name && config_get(from, section->old_name) ? section->old_name : section->name;
    config part = *from;
    if (name)
        part.object = config_get(from, name);
    if (part.object && !json_is_object(part.object))
        return FAIL(from->error, MMT_ERROR_FORMAT, "%s is not a JSON object", name);
    return error_at(from->error, read_keys(&part, section->keys, tower, typed), name);
}

mmt_status model_config_read(const config *from, const config_type *type, const char *folder) {
    if (!json_is_object(from->object))
        return FAIL(from->error, MMT_ERROR_FORMAT, "not a JSON object");
    TRY(check_maths(from));
    const bool typed = config_get(from, "model_type");
    bool has_sections = false;
    for (tower_id tower = 0; tower < TOWER_COUNT; tower++)
        if (type->towers[tower].keys) {
            has_sections = true;
            TRY(read_section(from, &type->towers[tower], tower, typed));
        }
    return typed && has_sections ? MMT_OK : read_own_names(from, folder, has_sections);
}
