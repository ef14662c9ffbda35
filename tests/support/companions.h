/* Reads a folder's config and processor files as a family would, with no weights. */
#pragma once

#include "models/model.h"

static inline const family *family_named(const char *name) {
    const family *const *each = FAMILIES;
    while (strcmp((*each)->signature.name, name) != 0)
        each++;
    return *each;
}

/* `files` has its folder and its weights' name and metadata set. *all is in `memory`. */
static inline mmt_status read_companions(model_files files, const family *kind,
                                         const mmt_load_options *options, arena *memory, settings *all,
                                         mmt_error *error) {
    loader load = {.file = &files.weights,
                   .options = options,
                   .memory = memory,
                   .error = error,
                   .kind = &kind->signature};
    loader_begin(&load);
    LOADER_TRY(&load, json_read_optional(files.folder, "config.json", &files.config, error));
    list_accepted_classes(&load, kind);
    load_config(&load, &files, kind->configs);
    load_processor(&load, kind->processors);
    json_decref(files.config);
    *all = load.settings;
    return loader_end(&load);
}
