/* Settings by name, for those who read them from files. Messages name no file. */
#pragma once

#include "base/number.h"
#include "weights/settings.h"

#define SPACES " \t\r\n"

/* Equal but for letter case, '-' or ' ' against '_', and spaces round what was typed. */
bool same_word(const char *typed, const char *word);

/* By its own name or another that it goes by; SETTING_COUNT if there is none. */
setting_id setting_named(const char *name);

/* settings_offer, for a value given as `name`. One origin may not give a setting two different values. */
mmt_status settings_state(settings *all, setting_id id, const char *name, const char *value,
                          const char *origin, mmt_error *error);

/* Digits enough to read back as the same double, and no noise after a short decimal. */
number_text number_exact(double value);

mmt_status labels_parse(const char *text, arena *memory, const char ***labels, size_t *count,
                        mmt_error *error);
