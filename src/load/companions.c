#include "load/companions.h"

#include "settings/labels.h"

static config config_of(loader *load, json_t *object, const char *origin) {
    return (config){object, origin, &load->settings, &load->scratch, load->error};
}

/* Names the file in the message of a failure. */
static mmt_status blame(loader *load, mmt_status status, const char *folder, const char *name) {
    return status == MMT_OK
               ? status
               : error_at(load->error, status, arena_printf(&load->scratch, "%s/%s", folder, name));
}

const char *model_type_of(loader *load, const model_files *files) {
    const config from = config_of(load, files->config, NULL);
    const json_t *stated = config_get(&from, "model_type");
    return stated ? loader_text(load, config_text(&from, stated)) : NULL;
}

/* A config file that has no model_type and lies beside a weights file may have been written for these weights
 * or for others. */
static mmt_status check_untyped(loader *load, const model_files *files, const config *from) {
    const char *other = NULL;
    TRY(checkpoint_in_folder(files->folder, &load->scratch, &other, load->error));
    const char *own = path_name(files->weights.name);
    if (!config_get(from, "architectures") && !config_get(from, "architecture") &&
        !(other && strcmp(path_name(other), own) != 0))
        return MMT_OK;
    return FAIL(
        load->error, MMT_ERROR_SETTING,
        "it has no model_type, and may describe another model than %.100s. If it describes this one, add "
        "\"model_type\": \"%s\"; if not, move the weights to a folder of their own",
        own, load->kind->name);
}

static mmt_status read_config(loader *load, const model_files *files, const config_type *types) {
    const config from = config_of(load, files->config, "config.json");
    const char *stated = model_type_of(load, files);
    TRY(load->status);
    const config_type *type = stated ? config_type_named(types, stated) : types;
    if (stated && !type && files->given_as_folder)
        return FAIL(load->error, MMT_ERROR_UNSUPPORTED,
                    "model_type is '%.100s', but the tensors are those of %s, whose type is '%s'", stated,
                    load->kind->name, types->name);
    if (!type)
        return MMT_OK;
    load->folder = files->folder;
    if (!from.object)
        return MMT_OK;
    if (!stated && !files->given_as_folder) {
        if (!config_has_settings(&from))
            return MMT_OK;
        TRY(check_untyped(load, files, &from));
    }
    return model_config_read(&from, type, files->folder);
}

static mmt_status read_metadata(loader *load, const checkpoint *file) {
    const config from = config_of(load, NULL, "metadata");
    for (const mmt_setting *entry = file->metadata;
         entry != NULL && entry < file->metadata + file->metadata_count; entry++)
        TRY(error_at(load->error, config_state_named(&from, file->folder, entry->name, entry->value),
                     from.origin));
    return MMT_OK;
}

/* The file's labels count as given by whoever named it. */
static void read_labels_file(loader *load) {
    const settings *all = &load->settings;
    const char *path = all->value[SETTING_LABELS_FILE], *labels = NULL;
    if (!path || load->consulted[SETTING_LABELS_FILE])
        return;
    load->consulted[SETTING_LABELS_FILE] = true;
    LOADER_TRY(load, labels_read_file(path, &load->scratch, &labels, load->error));
    LOADER_TRY(load, error_at(load->error,
                              settings_state(&load->settings, SETTING_LABELS, "labels", labels,
                                             all->origin[SETTING_LABELS_FILE], load->error),
                              path));
}

void load_config(loader *load, const model_files *files, const config_type *types) {
    read_labels_file(load);
    LOADER_TRY(load, error_at(load->error, read_metadata(load, &files->weights), files->weights.name));
    LOADER_TRY(load, blame(load, read_config(load, files, types), files->folder, "config.json"));
    read_labels_file(load);
    if (load->folder && !files->given_as_folder)
        LOADER_TRY(load, refuse_adapter(load->folder, &load->scratch, load->error));
}

/* Reads the file `name`, or the part of it under `key`, and says whether there was one. */
static bool read_processor_file(loader *load, const char *name, const char *key,
                                const processor_class *usual) {
    json_t *root = NULL;
    LOADER_TRY(load, json_read_optional(load->folder, name, &root, load->error));
    config from = config_of(load, root, name);
    if (key)
        from.object = config_get(&from, key);
    const bool found = from.object;
    if (found)
        LOADER_TRY(load, blame(load, processor_read(&from, usual, load->processors), load->folder, name));
    json_decref(root);
    return found;
}

void load_processor(loader *load, const processor_class *usual) {
    if (!read_processor_file(load, "processor_config.json", "image_processor", usual))
        read_processor_file(load, "preprocessor_config.json", NULL, usual);
}
