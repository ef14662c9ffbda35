/* Reads a model's config.json and its metadata into settings, by the tables of its family. */
#pragma once

#include "settings/config.h"

/* A key of one of transformers' config classes. A file leaves out what equals the class's default, and
 * `fallback` is that default where the tensors don't tell it. A key with `only` is no setting: any other
 * value changes the maths, and is refused. */
typedef struct config_key {
    const char *name;
    setting_id id;
    const char *fallback, *only;
} config_key;

/* Keys that all of transformers' models spell alike, to put in a family's list. */
// clang-format off
#define ENCODER_KEYS(heads, eps, activation) \
    {"num_attention_heads", SETTING_HEADS, .fallback = (heads)}, \
    {"layer_norm_eps", SETTING_NORM_EPS, .fallback = (eps)}, \
    {"hidden_act", SETTING_ACTIVATION, .fallback = (activation)}, \
    {"hidden_size", .id = SETTING_DIM}, \
    {"num_hidden_layers", .id = SETTING_DEPTH}, \
    {"intermediate_size", .id = SETTING_MLP_DIM}
#define PATCH_KEYS {"patch_size", .id = SETTING_PATCH_SIZE}, {"num_channels", .id = SETTING_CHANNELS}
#define PICTURE_KEYS {"image_size", .id = SETTING_IMAGE_SIZE}, PATCH_KEYS
#define TEXT_KEYS {"vocab_size", .id = SETTING_VOCAB_SIZE}, {"max_position_embeddings", .id = SETTING_MAX_TOKENS}
#define HEAD_KEYS {"problem_type", .id = SETTING_SCORING}, {"id2label", .id = SETTING_LABELS}
// clang-format on

/* The keys of one tower. Lists end in a zeroed entry. */
typedef struct config_section {
    const config_key *keys;
    const char *name;     /* of the object that holds them; NULL for the top level */
    const char *old_name; /* an object that replaces that one whole, where a file has both */
} config_section;

/* A value of model_type. With no sections, the file uses the settings' own names. */
typedef struct config_type {
    const char *name;
    config_section towers[TOWER_COUNT];
} config_type;

/* The one of `types` that has this name, or NULL. */
const config_type *config_type_named(const config_type *types, const char *name);

/* Whether any key is the name of a setting. */
bool config_has_settings(const config *from);

/* Reads the file as being of this type. Class defaults hold only if it says so itself, with its model_type.
 * Paths in it are relative to `folder`. */
mmt_status model_config_read(const config *from, const config_type *type, const char *folder);

/* Takes one entry of a file that uses the settings' own names. An entry with any other name is ignored.
 * `folder` may be NULL. */
mmt_status config_state_named(const config *from, const char *folder, const char *name, const char *value);
