/* A loaded model, and what a family must provide to make and run one. */
#pragma once

#include "image/image.h"
#include "nn/embedding.h"
#include "nn/encoder.h"
#include "text/text.h"
#include "weights/open.h"

enum {
    MAX_SEQUENCE = 1 << 18, /* tokens */
    MAX_TOGETHER = 32       /* inputs in one pass */
};

/* One input, read and checked. */
typedef struct sample {
    pixels image; /* values is NULL if there is none */
    token_ids text;
    mmt_layout layout;
} sample;

/* From vectors to logits. */
typedef struct output_head {
    bool unit_length;    /* vectors are scaled to length 1 first */
    linear_layer hidden; /* if it has outputs: this, `norm` and GELU come before `out` */
    norm_layer norm;
    linear_layer out;
    const char *missing; /* why there are no classes */
} output_head;

typedef struct loader loader;

/* How a kind of network is recognised in a file. Names are relative to its prefix, and lists end in NULL. */
typedef struct signature {
    const char *name;
    const char *const
        *anchors; /* tensors of which it has at least one; at one prefix, the kind listed first wins */
    const char *const *modules; /* starts of names: an unknown tensor under one of these is an error */
} signature;

typedef struct family {
    signature signature;
    size_t weights_size; /* of the struct at model->weights, which starts zeroed */

    /* Binds tensors and settings. The tensors' values arrive afterwards, before the optional `complete`. */
    void (*load)(loader *load, mmt_model *model);
    void (*complete)(loader *load, mmt_model *model);

    /* Optional: checks a sample and amends its layout, which starts as a pooled class token, patches, ids. */
    mmt_status (*arrange)(const mmt_model *model, sample *input, mmt_error *error);

    /* Builds each sample's sequence in the pass, and goes from there to vectors: [pass->count, info.dim]. */
    void (*forward)(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors);
} family;

extern const family mmt_family, classifier_family, vilt_family, vit_family, clip_family;

struct mmt_model {
    mmt_info info;
    const family *family;
    void *weights;
    kernel_table kernels;
    image_recipe image;
    text_recipe text;
    size_t patch_size;
    size_t texts_together; /* how many inputs without a picture are worth one pass; 0 means 1 */
    output_head head;
    arena memory; /* names and tables */
    arena values; /* tensors */
};

/* Fills a zeroed model. `random` says that the file is from model_random_checkpoint. After a failure too, end
 * with model_release. */
mmt_status model_load(checkpoint *file, bool random, const mmt_load_options *options, mmt_model *model,
                      mmt_error *error);
void model_release(mmt_model *model);

/* The checkpoint of an `mmt` model with seeded weights, at the sizes in the options' settings. */
mmt_status model_random_checkpoint(uint64_t seed, const mmt_load_options *options, checkpoint *file,
                                   mmt_error *error);

/* Whatever the sample needs is left in `memory`. */
mmt_status model_read(const mmt_model *model, const mmt_input *input, arena *memory, sample *read,
                      mmt_error *error);

/* How many inputs like this one to take through the model at once: 1 to MAX_TOGETHER. */
size_t model_together(const mmt_model *model, const mmt_input *input);

/* Returns the vectors, [count, info.dim], of samples that all have a picture or all have none. The caller
 * sets the pass's count, all_rows and observer; the rest is filled in. */
matrix model_forward(workspace *work, const mmt_model *model, const sample *samples, encoder_pass *pass);

/* Returns the logits, [vectors.rows, info.classes]. The vectors may be changed. */
matrix model_logits(workspace *work, const mmt_model *model, matrix vectors);
