/* The values that the settings have, and where each came from. A value is checked when it is set and kept in
 * its usual spelling, so the getters cannot fail. Messages name no file. */
#pragma once

#include "base/memory.h"
#include "settings/table.h"

typedef struct settings {
    arena *memory;                    /* owns the strings; set it, and zero the rest, to begin */
    const char *value[SETTING_COUNT]; /* NULL where unset */
    const char *origin[SETTING_COUNT];
} settings;

/* A setting that has a value keeps it. So apply the caller's first, then the files', then the defaults. */
mmt_status settings_offer(settings *all, setting_id id, const char *value, const char *origin,
                          mmt_error *error);

/* The same for a value that was given as `name`. One origin may not give a setting two different values. */
mmt_status settings_state(settings *all, setting_id id, const char *name, const char *value,
                          const char *origin, mmt_error *error);

/* Unknown names are errors. */
mmt_status settings_from_caller(settings *all, const mmt_setting *given, size_t count, mmt_error *error);

/* These two are false for a setting that has no value. */
bool setting_is(const settings *all, setting_id id, const char *word);
bool setting_is_callers(const settings *all, setting_id id);

/* Getters, for settings that have a value. A word in place of a number, such as "none", reads as 0. */
size_t setting_size(const settings *all, setting_id id);
double setting_real(const settings *all, setting_id id);
size_t setting_reals(const settings *all, setting_id id, double values[3]); /* returns how many: 1 or 3 */
size_t setting_sizes(const settings *all, setting_id id, size_t values[2]); /* "stretch" 0, N 1, HxW 2 */
