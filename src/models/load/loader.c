/* A loader's life: failures, settings, and the checks before reading. */
#include "models/load/jobs.h"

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

bool loader_setting(loader *load, setting_id id, const char *fallback) {
    load->consulted[id] = true;
    if (fallback)
        LOADER_TRY(load, settings_offer(&load->settings, id, fallback, "default", load->error));
    return load->status == MMT_OK && load->settings.value[id];
}

size_t loader_choice(loader *load, setting_id id, const char *fallback) {
    return loader_setting(load, id, fallback) ? setting_choice(&load->settings, id) : 0;
}

bool loader_caller_gave(const loader *load, setting_id id) {
    return load->settings.value[id] && strcmp(load->settings.origin[id], "caller") == 0;
}

size_t loader_agree(loader *load, setting_id id, size_t size) {
    const char *text = NAME(load, "%zu", size);
    LOADER_TRY(load, settings_offer(&load->settings, id, text, "tensors", load->error));
    if (loader_setting(load, id, NULL) && setting_size(&load->settings, id) != size)
        loader_fail(load, MMT_ERROR_SETTING, "%s is %s (from %s), but the tensors have %zu",
                    setting_describe(id)->name, load->settings.value[id], load->settings.origin[id], size);
    return size;
}

void loader_begin(loader *load, const signature *const *kinds, size_t count) {
    const mmt_load_options *options = load->options;
    load->settings.memory = load->memory;
    load->last_job = &load->jobs;
    load->scope = load->prefix = "";
    load->roles = arena_zeroed(&load->scratch, load->file->tensor_count, sizeof(tensor_role));
    loader_have(load, load->roles);
    LOADER_TRY(load,
               settings_from_caller(&load->settings, options->settings, options->setting_count, load->error));
    find_network(load, kinds, count);
    if (load->status != MMT_OK)
        return;

    /* One block, in which each layer follows the last, lets the kernels fetch ahead. Untouched pages are
     * free. */
    size_t floats = 0;
    for (size_t i = 0; i < load->file->tensor_count; i++)
        if (starts_with(load->file->tensors[i].name, load->prefix))
            floats = size_add(floats, load->file->tensors[i].count);
    arena_reset(load->values, size_min(floats, UINT32_MAX) * 5);
}

static void check_leftovers(loader *load) {
    const size_t skip = strlen(load->prefix);
    for (size_t i = 0; i < load->file->tensor_count; i++) {
        const char *name = load->file->tensors[i].name;
        if (load->roles[i] != ROLE_UNKNOWN || !starts_with(name, load->prefix))
            continue;
        for (const char *const *module = load->kind->modules; *module; module++)
            if (starts_with(name + skip, *module))
                loader_fail(load, MMT_ERROR_UNSUPPORTED,
                            "tensor %s is no part of %s, so this network computes something else", name,
                            load->kind->name);
    }
    for (setting_id id = 0; id < SETTING_COUNT; id++)
        if (!load->consulted[id] && loader_caller_gave(load, id))
            loader_fail(load, MMT_ERROR_SETTING, "the setting \"%s\" does not apply to this %s model",
                        setting_describe(id)->name, load->kind->name);
}

void loader_read(loader *load) {
    if (load->status == MMT_OK)
        check_leftovers(load);
    LOADER_TRY(load, jobs_run(load));
}

mmt_status loader_end(loader *load) {
    arena_free(&load->scratch);
    return load->status;
}
