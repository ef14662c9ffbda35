#include "settings/config.h"

#include "base/number.h"

json_t *config_find(const config *from, const char *key) {
    const char *name;
    json_t *value;
    json_object_foreach(from->object, name, value) {
        if (same_word(name, key))
            return value;
    }
    return NULL;
}

json_t *config_get(const config *from, const char *key) {
    json_t *value = config_find(from, key);
    return json_is_null(value) ? NULL : value;
}

const char *config_text(const config *from, const json_t *value) {
    if (json_is_string(value))
        return json_string_value(value);
    if (json_is_number(value))
        return arena_printf(from->scratch, "%s", number_exact(json_number_value(value)).text);
    const json_t *height = json_object_get(value, "height"), *width = json_object_get(value, "width");
    if (json_is_number(height) && json_is_number(width))
        return arena_printf(from->scratch, "%sx%s", number_exact(json_number_value(height)).text,
                            number_exact(json_number_value(width)).text);
    return json_to_text(value, from->scratch);
}

mmt_status config_offer(const config *from, const char *key, setting_id id, const char *fallback) {
    const json_t *value = config_get(from, key);
    if (!value)
        return fallback ? settings_offer(from->all, id, fallback, from->origin, from->error) : MMT_OK;
    const char *text = config_text(from, value);
    if (!text)
        return FAIL_MEMORY(from->error);
    return settings_state(from->all, id, key, text, from->origin, from->error);
}

mmt_status config_require(const config *from, const char *key, const char *supported) {
    const json_t *value = config_get(from, key);
    if (!value)
        return MMT_OK;
    const char *text = config_text(from, value);
    if (!text)
        return FAIL_MEMORY(from->error);
    if (supported && same_word(text, supported))
        return MMT_OK;
    return FAIL(from->error, MMT_ERROR_UNSUPPORTED, "%s is '%.100s', and only %s is supported", key, text,
                supported ? supported : "null");
}
