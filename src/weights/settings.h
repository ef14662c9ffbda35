/* What the tensors don't tell. One table serves the caller, safetensors metadata and the config files.
 * A value is checked when it is set and kept as a user would type it, so the getters cannot fail. */
#pragma once

#include "weights/checkpoint.h"

/* A setting's name is its constant in lower case. */
typedef enum setting_id {
    SETTING_HEADS,
    SETTING_IMAGE_SIZE,    /* N or HxW */
    SETTING_RESIZE,        /* "stretch" to the image size; or N (short side) or HxW, and then a centre crop */
    SETTING_CROP_ROUNDING, /* even (torchvision) | floor (transformers) */
    SETTING_SIZE_DIVISOR,  /* ViLT */
    SETTING_FILTER,        /* bilinear | bicubic */
    SETTING_RESCALE,       /* what an 8-bit value is multiplied by */
    SETTING_MEAN,          /* one real, or three */
    SETTING_STD,
    SETTING_EXIF,       /* no | yes */
    SETTING_TOKENIZER,  /* basic_english | wordpiece | clip_bpe */
    SETTING_VOCABULARY, /* a path */
    SETTING_LOWERCASE,  /* no | yes */
    SETTING_PAD_TO,     /* N, or "none", which reads as 0 */
    SETTING_PAD_ID,
    SETTING_EOS_ID,
    SETTING_LABELS,  /* id2label: a JSON list or object, or names separated by commas */
    SETTING_SCORING, /* softmax | sigmoid | raw, in the order of mmt_scoring */
    SETTING_HEAD,    /* the name of the head's tensors, less ".weight" */
    SETTING_PREFIX,  /* picks one of several models in a file */
    SETTING_NORM_EPS,
    SETTING_ACTIVATION, /* gelu | quick_gelu */
    SETTING_TEXT_HEADS, /* these three are for CLIP's text tower */
    SETTING_TEXT_NORM_EPS,
    SETTING_TEXT_ACTIVATION,
    /* Sizes: they shape a random model, and must agree with the tensors of any other. */
    SETTING_DIM,
    SETTING_DEPTH,
    SETTING_MLP_DIM,
    SETTING_PATCH_SIZE,
    SETTING_CHANNELS,
    SETTING_VOCAB_SIZE,
    SETTING_MAX_TOKENS,
    SETTING_CLASSES,
    /* Of non-local blocks. Only the caller can give them: in a file, such names may mean anything. */
    SETTING_MODE,  /* gaussian | embedded_gaussian | dot_product | concatenation | softmax */
    SETTING_SCALE, /* X, or "sqrt", which reads as 0 */
    SETTING_POOL,  /* N or TxHxW, or "none", which reads as 0 */
    SETTING_COUNT,
    MODEL_SETTING_COUNT = SETTING_MODE
} setting_id;

typedef struct settings {
    arena *memory;                    /* owns the strings; set it, and zero the rest, to begin */
    const char *value[SETTING_COUNT]; /* NULL where unset */
    const char *origin[SETTING_COUNT];
} settings;

/* NULL from SETTING_COUNT on. */
const mmt_setting_help *setting_describe(size_t id);

/* The first word wins: a setting that has a value keeps it. So apply the caller's, the files', then defaults.
 */
mmt_status settings_offer(settings *all, setting_id id, const char *value, const char *origin,
                          mmt_error *error);

/* Takes a name in any case, with '-' or '_', or in Hugging Face's spelling. Unknown names are errors. */
mmt_status settings_from_caller(settings *all, const mmt_setting *given, size_t count, mmt_error *error);

/* Metadata, config.json and preprocessor_config.json, as they apply to `family`. A value that changes the
 * maths and is not supported is an error. `family` is NULL when the tensors fit none: then the one effect is
 * to refuse a config.json whose model_type is not supported. */
mmt_status settings_from_files(settings *all, const checkpoint *file, const char *family, mmt_error *error);

/* Getters, for settings that have a value. */
size_t setting_size(const settings *all, setting_id id);
size_t setting_choice(const settings *all, setting_id id); /* its place in the list above */
double setting_real(const settings *all, setting_id id);
size_t setting_reals(const settings *all, setting_id id, double values[3]); /* returns how many: 1 or 3 */
size_t setting_sizes(const settings *all, setting_id id, size_t values[2]); /* "stretch" 0, N 1, HxW 2 */

/* The labels in the order of their ids, allocated in `all->memory`. */
mmt_status setting_labels(const settings *all, const char ***labels, size_t *count, mmt_error *error);
