/* libmmt: a picture and a text in, one fused vector out.
 *
 * Load a model, make a session, call mmt_embed. Every call that can fail returns a status and, if it is given
 * an mmt_error (NULL is allowed), a message. The library never prints, exits or changes process-wide state.
 * It keeps no pointer to an argument after a call returns. */
#ifndef MMT_MMT_H
#define MMT_MMT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MMT_VERSION "0.2.0"

/* On Windows, define MMT_STATIC to link the static library. */
#if defined(_WIN32) && defined(MMT_BUILDING)
#define MMT_API __declspec(dllexport)
#elif defined(_WIN32) && !defined(MMT_STATIC)
#define MMT_API __declspec(dllimport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define MMT_API __attribute__((visibility("default")))
#else
#define MMT_API
#endif

/* The MMT_VERSION of the library that is linked. */
MMT_API const char *mmt_version(void);

/* ---- Errors ---- */

typedef enum mmt_status {
    MMT_OK = 0,
    MMT_ERROR_ARGUMENT = 1,    /* the call itself is wrong: a NULL, too small an output, an unknown option */
    MMT_ERROR_RESOURCES = 2,   /* no memory, or a thread would not start */
    MMT_ERROR_FILE = 3,        /* a file could not be opened or read */
    MMT_ERROR_FORMAT = 4,      /* a file is damaged, cut short, or not what it should be */
    MMT_ERROR_UNSUPPORTED = 5, /* well formed, but not something that this library or machine runs */
    MMT_ERROR_SETTING = 6,     /* a setting is missing, or at odds with the tensors */
    MMT_ERROR_INPUT = 7,       /* a picture or text does not fit the model */
    MMT_ERROR_LIMIT = 8,       /* past a limit in docs/limits.md */
    MMT_ERROR_TIMEOUT = 9      /* the input was not started within the session's max_seconds */
} mmt_status;

typedef struct mmt_error {
    mmt_status status;
    char message[508]; /* one line of UTF-8 without control characters; empty after success */
} mmt_error;

/* ---- Models ---- */

/* Immutable once loaded; any number of threads may use one at the same time. */
typedef struct mmt_model mmt_model;

/* Something that the tensors don't tell, such as {"heads", "4"}. docs/settings.md lists them. */
typedef struct mmt_setting {
    const char *name;
    const char *value;
} mmt_setting;

/* Which encoders of a two-tower model to load. Other models ignore it. */
typedef enum mmt_towers { MMT_TOWERS_BOTH = 0, MMT_TOWERS_IMAGE = 1, MMT_TOWERS_TEXT = 2 } mmt_towers;

/* Start from mmt_load_defaults(). Zero is the default of every field but the first. */
typedef struct mmt_load_options {
    size_t struct_size;
    const mmt_setting *settings; /* these win over the model's files */
    size_t setting_count;
    const char *precision; /* "f32" (default), "i16" or "i8" */
    const char *backend;   /* "auto" (default), "avx512", "avx2", "neon", "generic" or "blas" */
    size_t threads;        /* used while loading; 0 for the CPUs that the process may use */
    mmt_towers towers;
    bool fingerprint; /* fill in mmt_info.fingerprint, which costs a pass over the weights */
} mmt_load_options;

static inline mmt_load_options mmt_load_defaults(void) {
    mmt_load_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    return options;
}

/* Load a Hugging Face style folder, a safetensors file, or a file from torch.save. `options` may be NULL.
 * On failure *model is NULL. The files are closed on return. */
MMT_API mmt_status mmt_model_load(const char *path, const mmt_load_options *options, mmt_model **model,
                                  mmt_error *error);

/* The same from the bytes of one weights file. */
MMT_API mmt_status mmt_model_load_memory(const void *bytes, size_t size, const mmt_load_options *options,
                                         mmt_model **model, mmt_error *error);

/* An `mmt` model with seeded weights, for shape checks and timing. Its sizes are settings. */
MMT_API mmt_status mmt_model_random(uint64_t seed, const mmt_load_options *options, mmt_model **model,
                                    mmt_error *error);

/* Accepts NULL. No call may still be using the model. */
MMT_API void mmt_model_free(mmt_model *model);

#define MMT_MAX_RANK 8

typedef struct mmt_tensor_info {
    const char *name;
    const char *dtype; /* as stored: "F32", "F16", "BF16", "F64", "I64", ... */
    size_t rank;
    size_t shape[MMT_MAX_RANK];
    bool unknown; /* left alone, though nothing says that it is no part of the vector */
} mmt_tensor_info;

typedef struct mmt_setting_info {
    const char *name;
    const char *value;
    /* "caller", "default", "tensors", "metadata", "tokenizer files" or a file's name */
    const char *origin;
} mmt_setting_info;

/* How logits become scores. */
typedef enum mmt_scoring {
    MMT_SCORING_SOFTMAX = 0, /* one of the classes is right */
    MMT_SCORING_SIGMOID = 1, /* each class on its own */
    MMT_SCORING_RAW = 2      /* the logit is the score */
} mmt_scoring;

typedef struct mmt_info {
    const char *family; /* "mmt", or another that docs/models.md lists */
    const char *precision;
    const char *backend; /* never "auto" */
    size_t dim;          /* floats in a vector */
    size_t depth;
    size_t heads;
    size_t vocab_size; /* 0 if the model reads no text */
    size_t max_tokens; /* most ids in a text */
    size_t channels;   /* 0 if the model reads no pictures */
    size_t image_height;
    size_t image_width;
    size_t parameters;
    bool one_modality;         /* it has two towers, so an input may be a picture, a text or both */
    size_t classes;            /* floats in a row of logits; 0 if mmt_predict would refuse */
    const char *const *labels; /* [classes] */
    mmt_scoring scoring;
    uint64_t fingerprint; /* of weights, settings and vocabulary; 0 unless asked for */
    const mmt_tensor_info *tensors;
    size_t tensor_count;
    const mmt_setting_info *settings; /* those in force */
    size_t setting_count;
    const char *kernels; /* the arithmetic in use: equal names give equal bits, except for "blas" */
} mmt_info;

/* Owned by the model. Later versions may add fields at the end. */
MMT_API const mmt_info *mmt_model_info(const mmt_model *model);

/* The vocabulary's spelling of an id, owned by the model; NULL if there is none. */
MMT_API const char *mmt_model_token(const mmt_model *model, int32_t id);

typedef struct mmt_setting_help {
    const char *name;
    const char *value; /* what to type, such as "N" or "bilinear|bicubic" */
    const char *help;
} mmt_setting_help;

/* Row `index` of the table of settings; NULL past its end. */
MMT_API const mmt_setting_help *mmt_setting_describe(size_t index);

/* ---- Inputs: make them with the functions below. A zeroed mmt_image or mmt_text means "none". ---- */

typedef enum mmt_image_kind {
    MMT_IMAGE_NONE = 0,
    MMT_IMAGE_FILE = 1,
    MMT_IMAGE_BYTES = 2,
    MMT_IMAGE_PIXELS = 3,
    MMT_IMAGE_FLOATS = 4
} mmt_image_kind;

typedef struct mmt_image {
    mmt_image_kind kind;
    const void *data;
    size_t size;
    size_t width, height, channels, stride;
} mmt_image;

/* A JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP file, or a float32 .npy of preprocessed pixels. */
static inline mmt_image mmt_image_file(const char *path) {
    mmt_image image = {MMT_IMAGE_FILE, path, 0, 0, 0, 0, 0};
    return image;
}

/* The content of such a file. */
static inline mmt_image mmt_image_bytes(const void *bytes, size_t size) {
    mmt_image image = {MMT_IMAGE_BYTES, bytes, size, 0, 0, 0, 0};
    return image;
}

/* Interleaved grey, grey+alpha, RGB or RGBA pixels (1 to 4 channels). The image may have any size, and its
 * rows are `stride` bytes apart. */
static inline mmt_image mmt_image_pixels(const uint8_t *pixels, size_t width, size_t height, size_t channels,
                                         size_t stride) {
    mmt_image image = {MMT_IMAGE_PIXELS, pixels, 0, width, height, channels, stride};
    return image;
}

/* Ready pixels, [channels, height, width] at the model's size, used as they are. */
static inline mmt_image mmt_image_floats(const float *values, size_t channels, size_t height, size_t width) {
    mmt_image image = {MMT_IMAGE_FLOATS, values, 0, width, height, channels, 0};
    return image;
}

typedef enum mmt_text_kind {
    MMT_TEXT_NONE = 0,
    MMT_TEXT_IDS = 1,
    MMT_TEXT_UTF8 = 2,
    MMT_TEXT_TOKEN_FILE = 3,
    MMT_TEXT_TOKEN_BYTES = 4
} mmt_text_kind;

typedef struct mmt_text {
    mmt_text_kind kind;
    const void *data;
    size_t size;
    bool truncate; /* set it to cut a text that is too long, which is otherwise an error */
} mmt_text;

/* Ids, used as given. `ids` may be NULL if `count` is 0. */
static inline mmt_text mmt_text_ids(const int32_t *ids, size_t count) {
    mmt_text text = {MMT_TEXT_IDS, ids, count, false};
    return text;
}

/* `size` bytes of UTF-8, for the model's own tokenizer. */
static inline mmt_text mmt_text_utf8(const char *utf8, size_t size) {
    mmt_text text = {MMT_TEXT_UTF8, utf8, size, false};
    return text;
}

/* The same, ended by a NUL. */
static inline mmt_text mmt_text_string(const char *utf8) {
    return mmt_text_utf8(utf8, utf8 ? strlen(utf8) : 0);
}

/* A file of ids, as typed, printed or saved by NumPy. */
static inline mmt_text mmt_text_token_file(const char *path) {
    mmt_text text = {MMT_TEXT_TOKEN_FILE, path, 0, false};
    return text;
}

/* The content of such a file. */
static inline mmt_text mmt_text_token_bytes(const void *bytes, size_t size) {
    mmt_text text = {MMT_TEXT_TOKEN_BYTES, bytes, size, false};
    return text;
}

typedef struct mmt_input {
    mmt_image image;
    mmt_text text;
} mmt_input;

/* ---- Sessions ---- */

/* Scratch memory and worker threads. It serves one caller at a time, with any model, and goes on working in
 * the child after fork(), provided that no call was running in it. */
typedef struct mmt_session mmt_session;

/* Start from mmt_session_defaults(). Zero is the default of every field but the first. */
typedef struct mmt_session_options {
    size_t struct_size;
    size_t threads;      /* the caller's included; 0 for the CPUs that the process may use */
    const char *backend; /* for mmt_attention; a model brings its own */
    /* If above 0, a batch starts no more inputs after this long, so that the caller can attend to other
     * things and then give the rest again. Its first input always runs. */
    double max_seconds;
} mmt_session_options;

static inline mmt_session_options mmt_session_defaults(void) {
    mmt_session_options options = {sizeof options, 0, NULL, 0};
    return options;
}

/* `options` may be NULL. On failure *session is NULL. */
MMT_API mmt_status mmt_session_create(const mmt_session_options *options, mmt_session **session,
                                      mmt_error *error);

/* Accepts NULL. */
MMT_API void mmt_session_free(mmt_session *session);

MMT_API size_t mmt_session_threads(const mmt_session *session);

/* How many texts mmt_embed and mmt_predict have cut in this session because `truncate` was set. */
MMT_API size_t mmt_session_texts_cut(const mmt_session *session);

/* One vector an input: `vectors` is [count, info->dim] and has room for `capacity` floats.
 * `errors` is NULL or [count]. An input that fails gets its own error and a row of NaN, and does not stop
 * the others. Returns the status of the first that failed. */
MMT_API mmt_status mmt_embed(mmt_session *session, const mmt_model *model, const mmt_input *inputs,
                             size_t count, float *vectors, size_t capacity, mmt_error *errors);

/* The same, through the model's head: `logits` is [count, info->classes]. */
MMT_API mmt_status mmt_predict(mmt_session *session, const mmt_model *model, const mmt_input *inputs,
                               size_t count, float *logits, size_t capacity, mmt_error *errors);

/* Scales each row of `vectors`, [count, dim], to length 1. A row of zeros or of NaN stays as it is. */
MMT_API void mmt_normalize(float *vectors, size_t count, size_t dim);

/* ---- Looking inside ---- */

/* Where the parts of one input lie in the model's sequence. */
typedef struct mmt_layout {
    size_t tokens;
    size_t width;  /* floats in a token's state */
    size_t depth;  /* blocks that the sequence goes through */
    size_t heads;  /* in each of them */
    size_t pooled; /* the token that the vector is taken from; SIZE_MAX where it comes from all of them */
    size_t first_patch, grid_height, grid_width; /* patches are in raster order */
    size_t first_id, id_count;
    const int32_t *ids; /* [id_count], after tokenising, cutting and padding, less any that are masked */
    float window[4];    /* the part of the upright picture under the grid: left, top, right, bottom, 0 to 1 */
} mmt_layout;

/* Read an input as mmt_embed would and say how it is laid out, without running the model. The session
 * owns *layout, until the next mmt_input_layout. */
MMT_API mmt_status mmt_input_layout(mmt_session *session, const mmt_model *model, const mmt_input *input,
                                    const mmt_layout **layout, mmt_error *error);

/* Every token's final state: [layout->tokens, layout->width]. */
MMT_API mmt_status mmt_token_states(mmt_session *session, const mmt_model *model, const mmt_input *input,
                                    float *states, size_t capacity, mmt_error *error);

/* One block's attention weights, a row a query: the mean over heads, [tokens, tokens], or with `per_head`
 * [heads, tokens, tokens]. Blocks count from 0; -1 is the last. */
MMT_API mmt_status mmt_attention_weights(mmt_session *session, const mmt_model *model, const mmt_input *input,
                                         int block, bool per_head, float *weights, size_t capacity,
                                         mmt_error *error);

/* A picture at its own size, to draw on: *rgb is [height, width, 3], turned as the model would turn it, and
 * owned by the session until the next mmt_image_decode. Ready pixels are mapped back through the model's mean
 * and std. */
MMT_API mmt_status mmt_image_decode(mmt_session *session, const mmt_model *model, const mmt_image *image,
                                    mmt_image *rgb, mmt_error *error);

/* ---- Operators ---- */

/* Start from mmt_attention_defaults(). */
typedef struct mmt_attention_args {
    size_t struct_size;
    size_t heads, queries, keys;
    size_t key_dim, value_dim;
    const float *q;                  /* [heads, queries, key_dim] */
    const float *k;                  /* [heads, keys, key_dim] */
    const float *v;                  /* [heads, keys, value_dim] */
    const uint8_t *key_padding_mask; /* NULL, or [keys]: not 0 hides the key */
    bool causal;                     /* query i sees keys 0 to i */
    float scale;                     /* of the scores; 0 for 1/sqrt(key_dim) */
} mmt_attention_args;

static inline mmt_attention_args mmt_attention_defaults(void) {
    mmt_attention_args args;
    memset(&args, 0, sizeof args);
    args.struct_size = sizeof args;
    return args;
}

/* softmax(scale * q k^T) v in memory linear in the length: `out` is [heads, queries, value_dim].
 * A query that sees no key gives zeros. */
MMT_API mmt_status mmt_attention(mmt_session *session, const mmt_attention_args *args, float *out,
                                 size_t capacity, mmt_error *error);

/* A non-local block. Immutable once loaded, like a model. */
typedef struct mmt_nonlocal mmt_nonlocal;

/* Loads a block from a safetensors or torch.save file. Give what the tensors don't tell, such as "mode", as a
 * setting in `options`. */
MMT_API mmt_status mmt_nonlocal_load(const char *path, const mmt_load_options *options, mmt_nonlocal **block,
                                     mmt_error *error);

/* Accepts NULL. */
MMT_API void mmt_nonlocal_free(mmt_nonlocal *block);

/* `features` and `out` have the `rank` sizes of `shape`: channels, then one to three of time and space. */
MMT_API mmt_status mmt_nonlocal_run(mmt_session *session, const mmt_nonlocal *block, const float *features,
                                    const size_t *shape, size_t rank, float *out, size_t capacity,
                                    mmt_error *error);

#ifdef __cplusplus
}
#endif

#endif
