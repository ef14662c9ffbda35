/* The table of settings: what the tensors don't tell. It serves the caller, safetensors metadata and config
 * files. */
#pragma once

#include "settings/spelling.h"

/* A setting's name is its constant in lower case. The numbers are free to change. */
typedef enum setting_id {
    /* These describe an encoder. In a model with two towers they are the image tower's, and each has a twin,
     * text_NAME, for the text tower. */
    SETTING_HEADS,
    SETTING_NORM_EPS,
    SETTING_ACTIVATION,
    SETTING_DIM,
    SETTING_DEPTH,
    SETTING_MLP_DIM,
    TOWER_SETTING_COUNT,

    SETTING_NORM_FIRST = 2 * TOWER_SETTING_COUNT,
    SETTING_FINAL_NORM,
    SETTING_POOLING,
    SETTING_PROJECTION,
    SETTING_IMAGE_WEIGHT,
    SETTING_HEAD,
    SETTING_HEAD_FILE,
    SETTING_LABELS,
    SETTING_LABELS_FILE,
    SETTING_SCORING,
    SETTING_CLASSES,
    SETTING_PREFIX,
    SETTING_IGNORE,

    SETTING_IMAGE_SIZE,
    SETTING_RESIZE,
    SETTING_CROP_ROUNDING,
    SETTING_SIZE_DIVISOR,
    SETTING_FILTER,
    SETTING_RESCALE,
    SETTING_MEAN,
    SETTING_STD,
    SETTING_EXIF,
    SETTING_BACKGROUND,
    SETTING_PATCH_SIZE,
    SETTING_CHANNELS,

    SETTING_TOKENIZER,
    SETTING_VOCABULARY,
    SETTING_LOWERCASE,
    SETTING_PAD_TO,
    SETTING_PAD_ID,
    SETTING_MASK_PADDING,
    SETTING_EOS_ID,
    SETTING_VOCAB_SIZE,
    SETTING_MAX_TOKENS,

    /* Of non-local blocks. Only the caller can give them: in a file, such names may mean anything. */
    SETTING_MODE,
    SETTING_SCALE,
    SETTING_POOL,

    SETTING_COUNT,
    MODEL_SETTING_COUNT = SETTING_MODE
} setting_id;

/* The first tower is a model's only encoder, or the one that reads pictures. */
typedef enum tower_id { TOWER_FIRST, TOWER_TEXT, TOWER_COUNT } tower_id;

/* The setting that stands for `id` in this tower. */
static inline setting_id setting_in(tower_id tower, setting_id id) {
    return tower == TOWER_TEXT && id < TOWER_SETTING_COUNT ? id + TOWER_SETTING_COUNT : id;
}

/* Whether the setting concerns nothing but this tower of a two-tower model, or the input that it reads. */
bool setting_belongs_to(setting_id id, tower_id tower);

typedef struct setting_row {
    mmt_setting_help help;
    value_kind kind;
} setting_row;

extern const setting_row SETTING_TABLE[SETTING_COUNT];

static inline const char *setting_name(setting_id id) {
    return SETTING_TABLE[id].help.name;
}

/* Takes a name in any case, with '-' or '_', or another that the setting goes by. SETTING_COUNT if there is
 * no such setting. */
setting_id setting_named(const char *name);
