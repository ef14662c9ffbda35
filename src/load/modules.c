#include "load/modules.h"

#include "base/span.h"
#include "settings/config.h"

static const char NETWORK_CONFIG[] = "sentence_bert_config.json", POOLING_ORIGIN[] = "modules.json";

typedef mmt_status config_reader(const config *from);

static void read_file(loader *load, const char *folder, const char *name, const char *origin,
                      config_reader *read) {
    json_t *root = NULL;
    LOADER_TRY(load, json_read_optional(folder, name, &root, load->error));
    const config from = {root, origin ? origin : name, &load->settings, &load->scratch, load->error};
    const char *path = NAME(load, "%s/%s", folder, name);
    if (root)
        LOADER_TRY(load, error_at(load->error, read(&from), path));
    json_decref(root);
}

/* Older files have a flag for each mode, and join the results of all that are set. */
static mmt_status read_pooling(const config *from) {
    static const char flag[] = "pooling_mode_";
    const char *key;
    json_t *value;
    json_object_foreach(from->object, key, value) {
        if (!starts_with(key, flag) || !json_is_true(value))
            continue;
        const char *mode = key + strlen(flag);
        mode = strcmp(mode, "cls_token") == 0 ? "cls" : strcmp(mode, "mean_tokens") == 0 ? "mean" : mode;
        TRY(settings_state(from->all, SETTING_POOLING, "pooling", mode, from->origin, from->error));
    }
    return config_offer(from, "pooling_mode", SETTING_POOLING, NULL);
}

static mmt_status read_network(const config *from) {
    TRY(config_require(from, "transformer_task", "feature-extraction"));
    return config_offer(from, "max_seq_length", SETTING_MAX_TOKENS, NULL);
}

/* Newer versions keep the longest text here. A huge one means that there is no limit. */
static mmt_status read_tokenizer_limit(const config *from) {
    const double most = json_number_value(config_get(from, "model_max_length"));
    return most > 0 && most < INT32_MAX ? config_offer(from, "model_max_length", SETTING_MAX_TOKENS, NULL)
                                        : MMT_OK;
}

static mmt_status check_encode_defaults(const config *from) {
    const char *name = json_string_value(config_get(from, "default_prompt_name"));
    const char *prompt = name ? json_string_value(json_object_get(config_get(from, "prompts"), name)) : NULL;
    if (prompt && *prompt)
        return FAIL(from->error, MMT_ERROR_UNSUPPORTED,
                    "default_prompt_name is not supported; remove it, and start each text with '%.100s'",
                    prompt);
    return config_require(from, "truncate_dim", NULL);
}

bool load_modules(loader *load, const model_files *files) {
    const json_t *modules = load->folder ? files->modules : NULL;
    bool normalises = false, pools = false;
    for (size_t i = 0; i < json_array_size(modules) && load->status == MMT_OK; i++) {
        const char *type = json_string_value(json_object_get(json_array_get(modules, i), "type"));
        const char *path = json_string_value(json_object_get(json_array_get(modules, i), "path")),
                   *folder = NULL;
        const char *name = type && starts_with(type, "sentence_transformers.") ? strrchr(type, '.') + 1 : "";
        if (i == 0 && (strcmp(name, "Transformer") == 0 || ends_with(name, "Model")))
            continue;
        if (i > 0 && strcmp(name, "Normalize") == 0) {
            normalises = true;
        } else if (i == 1 && path && strcmp(name, "Pooling") == 0) {
            pools = true;
            LOADER_TRY(load,
                       path_within(files->top_folder, "path", path, &load->scratch, &folder, load->error));
            read_file(load, folder ? folder : "", "config.json", POOLING_ORIGIN, read_pooling);
        } else {
            loader_fail(load, MMT_ERROR_UNSUPPORTED,
                        "modules.json has the step %.100s, which is not supported; "
                        "only the network, Pooling and Normalize are",
                        type ? type : "without a type");
        }
    }
    if (modules)
        read_file(load, files->top_folder, "config_sentence_transformers.json", NULL, check_encode_defaults);
    if (pools) {
        read_file(load, load->folder, NETWORK_CONFIG, NULL, read_network);
        read_file(load, load->folder, "tokenizer_config.json", NULL, read_tokenizer_limit);
    }
    return normalises;
}

static mmt_status check_keeps_case(const config *from) {
    return config_require(from, "do_lower_case", "false");
}

void check_modules(loader *load, const model_files *files, const tokenizer *splitter) {
    if (!load->folder || !files->modules)
        return;
    if (load->settings.value[SETTING_POOLING] && !load->consulted[SETTING_POOLING])
        loader_fail(load, MMT_ERROR_UNSUPPORTED, "modules.json has a Pooling step, which %s does not support",
                    load->kind->name);
    if (splitter && !tokenizer_describe(splitter)->lowercase)
        read_file(load, load->folder, NETWORK_CONFIG, NULL, check_keeps_case);
}
