#include "load/loader.h"

#include <stdarg.h>
#include <stdio.h>

void loader_fail(loader *load, mmt_status status, const char *format, ...) {
    if (load->status != MMT_OK)
        return;
    char cause[sizeof load->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    load->status = error_at(load->error, FAIL(load->error, status, "%s", cause), load->file->name);
}

bool loader_have(loader *load, const void *allocation) {
    if (!allocation)
        LOADER_TRY(load, FAIL_MEMORY(load->error));
    return allocation && load->status == MMT_OK;
}

const char *loader_text(loader *load, const char *text) {
    return loader_have(load, text) ? text : "";
}

void loader_offer(loader *load, setting_id id, const char *value, const char *origin) {
    LOADER_TRY(load, settings_offer(&load->settings, id, value, origin, load->error));
}

bool loader_setting(loader *load, setting_id id, const char *fallback) {
    load->consulted[id] = true;
    if (fallback) {
        loader_offer(load, id, fallback, "default");
        load->at_default[id] = setting_is(&load->settings, id, fallback);
    }
    return load->status == MMT_OK && load->settings.value[id];
}

bool loader_require(loader *load, setting_id id, const char *fallback, const char *what) {
    if (!loader_setting(load, id, fallback))
        loader_fail(load, MMT_ERROR_SETTING, "the tensors don't tell %s: give the setting \"%s\" (%s)", what,
                    setting_name(id), SETTING_TABLE[id].help.value);
    return load->status == MMT_OK;
}

bool loader_flag(loader *load, setting_id id, const char *fallback) {
    return loader_setting(load, id, fallback) && setting_is(&load->settings, id, "yes");
}

int loader_choice(loader *load, setting_id id, const char *fallback, const choice *choices) {
    if (!loader_setting(load, id, fallback))
        return -1;
    while (choices->word && !setting_is(&load->settings, id, choices->word))
        choices++;
    if (!choices->word)
        loader_fail(load, MMT_ERROR_UNSUPPORTED, "%s is %s (from %s), which %s does not support",
                    setting_name(id), load->settings.value[id], load->settings.origin[id], load->kind->name);
    return choices->value;
}

size_t loader_agree(loader *load, setting_id id, size_t size) {
    const char *text = NAME(load, "%zu", size);
    loader_offer(load, id, text, "tensors");
    if (loader_setting(load, id, text) && setting_size(&load->settings, id) != size)
        loader_fail(load, MMT_ERROR_SETTING, "%s is %s (from %s), but the tensors have %zu", setting_name(id),
                    load->settings.value[id], load->settings.origin[id], size);
    return size;
}

void loader_begin(loader *load) {
    const mmt_load_options *options = load->options;
    load->settings.memory = load->memory;
    load->last_job = &load->jobs;
    load->scope = load->prefix = "";
    load->roles = arena_zeroed(&load->scratch, load->file->tensor_count, sizeof(tensor_role));
    loader_have(load, load->roles);
    LOADER_TRY(load,
               settings_from_caller(&load->settings, options->settings, options->setting_count, load->error));
}

mmt_status loader_end(loader *load) {
    arena_free(&load->scratch);
    return load->status;
}
