#include "load/files.h"

mmt_status refuse_adapter(const char *folder, arena *memory, mmt_error *error) {
    const char *path = arena_printf(memory, "%s/adapter_config.json", folder);
    if (!path)
        return FAIL_MEMORY(error);
    if (!file_exists(path))
        return MMT_OK;
    return FAIL(error, MMT_ERROR_UNSUPPORTED,
                "%.200s: adapters such as LoRA are not applied; merge the adapter first, with PEFT's "
                "merge_and_unload(), and save the result in a new folder",
                path);
}

/* The list concerns a weights file only if it puts the network into that file's folder. */
static mmt_status follow_modules(model_files *files, mmt_error *error) {
    files->top_folder = files->folder;
    TRY(json_read_optional(files->folder, "modules.json", &files->modules, error));
    const char *inner = json_string_value(json_object_get(json_array_get(files->modules, 0), "path"));
    if (!inner || !*inner)
        return MMT_OK;
    if (files->given_as_folder)
        return error_at(error,
                        path_within(files->top_folder, "path", inner, &files->memory, &files->folder, error),
                        "modules.json");
    json_decref(files->modules);
    files->modules = NULL;
    return MMT_OK;
}

static mmt_status open_folder(model_files *files, mmt_error *error) {
    static const char key[] = "transformers_weights";
    TRY(refuse_adapter(files->folder, &files->memory, error));
    TRY(json_read_optional(files->folder, "config.json", &files->config, error));
    const char *named = json_string_value(json_object_get(files->config, key)), *path = files->folder;
    if (named)
        TRY(error_at(error, path_within(files->folder, key, named, &files->memory, &path, error),
                     "config.json"));
    return checkpoint_open(path, &files->weights, error);
}

mmt_status model_files_open(const char *path, model_files *files, mmt_error *error) {
    files->given_as_folder = file_is_folder(path);
    if (!(files->folder = path_folder(path, &files->memory)))
        return FAIL_MEMORY(error);
    TRY(follow_modules(files, error));
    if (files->given_as_folder)
        return open_folder(files, error);
    TRY(checkpoint_open(path, &files->weights, error));
    return json_read_optional(files->folder, "config.json", &files->config, error);
}

void model_files_close(model_files *files) {
    checkpoint_close(&files->weights);
    json_decref(files->config);
    json_decref(files->modules);
    arena_free(&files->memory);
}
