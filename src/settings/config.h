/* A JSON object that settings are read from. Messages name no file. */
#pragma once

#include "base/json.h"
#include "settings/settings.h"

typedef struct config {
    json_t *object;     /* NULL reads as empty */
    const char *origin; /* the file's name */
    settings *all;
    arena *scratch;
    mmt_error *error;
} config;

/* NULL if the key is absent. */
json_t *config_find(const config *from, const char *key);

/* NULL if it is absent or null. */
json_t *config_get(const config *from, const char *key);

/* A value as it would be typed, in the scratch memory; NULL if that runs out. */
const char *config_text(const config *from, const json_t *value);

/* Gives a setting the value of `key`, or if there is none `fallback`, which may be NULL. */
mmt_status config_offer(const config *from, const char *key, setting_id id, const char *fallback);

/* Fails if `key` has another value than `supported`, which is NULL if no value is. */
mmt_status config_require(const config *from, const char *key, const char *supported);
