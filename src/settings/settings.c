#include "settings/settings.h"

#include "settings/labels.h"

static const char CALLER[] = "caller";

static mmt_status check_labels(const char *name, const char *value, mmt_error *error) {
    static const char *const extensions[] = {".txt", ".json", ".csv", ".tsv"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (!strchr(value, ',') && strrchr(value, '.') && same_word(strrchr(value, '.'), extensions[i]))
            return FAIL(error, MMT_ERROR_SETTING,
                        "%s takes the labels themselves; give '%.200s' in the setting \"labels_file\"", name,
                        value);
    arena scratch = {0};
    const char **labels;
    size_t count;
    const mmt_status status = labels_parse(value, &scratch, &labels, &count, error);
    arena_free(&scratch);
    return error_at(error, status, name);
}

/* Checks *value, and points it at its usual spelling, which may be written to `spelling`. */
static mmt_status spell(const setting_row *row, const char *name, const char **value, char *spelling,
                        mmt_error *error) {
    const char *typed = *value;
    if (row->kind == VALUE_TEXT || row->kind == VALUE_PATH)
        return MMT_OK;
    if (row->kind == VALUE_LABELS)
        return check_labels(name, typed, error);
    *value = spelling;
    return row->kind == VALUE_CHOICE ? spell_choice(row->help.value, name, typed, spelling, error)
                                     : spell_numbers(row->kind, name, typed, spelling, error);
}

mmt_status settings_state(settings *all, setting_id id, const char *name, const char *value,
                          const char *origin, mmt_error *error) {
    if (all->value[id] && strcmp(all->origin[id], origin) != 0)
        return MMT_OK;
    char spelling[LONGEST_VALUE];
    TRY(spell(&SETTING_TABLE[id], name, &value, spelling, error));
    if (all->value[id] && strcmp(all->value[id], value) != 0)
        return FAIL(error, MMT_ERROR_SETTING, "%s is given twice, as '%.100s' and as '%.100s'",
                    setting_name(id), all->value[id], value);
    const char *kept_value = arena_string(all->memory, value, strlen(value));
    const char *kept_origin = arena_string(all->memory, origin, strlen(origin));
    if (!kept_value || !kept_origin)
        return FAIL_MEMORY(error);
    all->value[id] = kept_value;
    all->origin[id] = kept_origin;
    return MMT_OK;
}

mmt_status settings_offer(settings *all, setting_id id, const char *value, const char *origin,
                          mmt_error *error) {
    if (all->value[id])
        return MMT_OK;
    return error_at(error, settings_state(all, id, setting_name(id), value, origin, error), origin);
}

static mmt_status from_caller(settings *all, const mmt_setting *given, mmt_error *error) {
    if (!given->name || !given->value)
        return FAIL(error, MMT_ERROR_ARGUMENT, "a setting's name or value is NULL");
    const setting_id id = setting_named(given->name);
    if (id == SETTING_COUNT)
        return FAIL(error, MMT_ERROR_ARGUMENT, "there is no setting '%.100s'", given->name);
    const mmt_status status = settings_state(all, id, given->name, given->value, CALLER, error);
    if (status == MMT_OK || status == MMT_ERROR_RESOURCES)
        return status;
    if (error)
        error->status = MMT_ERROR_ARGUMENT; /* the call is at fault, not the model */
    return MMT_ERROR_ARGUMENT;
}

mmt_status settings_from_caller(settings *all, const mmt_setting *given, size_t count, mmt_error *error) {
    if (count && !given)
        return FAIL(error, MMT_ERROR_ARGUMENT, "settings is NULL, but setting_count is %zu", count);
    for (size_t i = 0; i < count; i++)
        TRY(from_caller(all, &given[i], error));
    return MMT_OK;
}

bool setting_is(const settings *all, setting_id id, const char *word) {
    return all->value[id] && strcmp(all->value[id], word) == 0;
}

bool setting_is_callers(const settings *all, setting_id id) {
    return all->value[id] && strcmp(all->origin[id], CALLER) == 0;
}

size_t setting_reals(const settings *all, setting_id id, double values[3]) {
    const size_t count = parse_numbers(all->value[id], values);
    for (size_t i = count; i && i < MAX_NUMBERS; i++)
        values[i] = values[0];
    return count;
}

double setting_real(const settings *all, setting_id id) {
    return number_parse(all->value[id], NULL);
}

size_t setting_size(const settings *all, setting_id id) {
    return (size_t)setting_real(all, id);
}

size_t setting_sizes(const settings *all, setting_id id, size_t values[2]) {
    double reals[MAX_NUMBERS] = {0};
    const size_t count = setting_size(all, id) ? setting_reals(all, id, reals) : 0;
    values[0] = (size_t)reals[0];
    values[1] = (size_t)reals[1];
    return count;
}
