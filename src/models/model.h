/* A loaded model, and what a family must provide to make and run one. */
#pragma once

#include "image/image.h"
#include "load/companions.h"
#include "load/parts.h"

enum {
    ENOUGH_ROWS = 256, /* in one pass, to hide the time that fetching the weights takes */
    MOST_CLASSES = 8,  /* in each of a family's lists of processors and tokenizers */
    MAX_TOGETHER = 32  /* inputs in one pass */
};

/* One input, read and checked. */
typedef struct sample {
    pixels image; /* values is NULL if there is none */
    token_ids text;
    mmt_layout layout;
    const struct sample
        *partner; /* for a pair and a model with two towers, the text; this is then the picture */
} sample;

/* A kind of model that resembles a family, but that libmmt does not run. */
typedef struct relative {
    const char *verdict;    /* what it is, and what to do */
    const char *model_type; /* NULL, or what its config calls it */
    const char *marks[2];   /* none, or up to two tensors that together give it away */
} relative;

/* All that is particular to a family. Lists end in a zeroed entry. */
typedef struct family {
    signature signature;
    const config_type *configs; /* the first also serves a config with no model_type */
    /* Its own classes, or NULL. It accepts other families' image processors too, and their tokenizers if it
     * has none of its own. */
    const processor_class *processors;
    const tokenizer_class *tokenizers;
    const relative *relatives; /* or NULL */
    size_t weights_size;       /* of the struct at model->weights, which starts zeroed */

    /* Binds tensors and settings. The tensors' values arrive afterwards, before the optional `complete`. */
    void (*load)(loader *load, mmt_model *model);
    void (*complete)(loader *load, mmt_model *model);

    /* Optional: checks a sample and amends its layout, which starts as a pooled class token, patches, ids. */
    mmt_status (*arrange)(const mmt_model *model, sample *input, mmt_error *error);

    /* Builds each sample's sequence in the pass, and goes from there to vectors: [pass->count, own_dim]. */
    void (*forward)(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors);
} family;

/* The list is in families.c. */
extern const family *const FAMILIES[];
extern const size_t FAMILY_COUNT;

/* Tells the loader which classes of image processor and tokenizer this family's files may name. */
void list_accepted_classes(loader *load, const family *own);

struct mmt_model {
    mmt_info info;
    const family *family;
    void *weights;
    kernel_table kernels;
    image_recipe image;
    text_recipe text;
    size_t own_dim;        /* of the family's vector, before any projection of the user's */
    float image_weight;    /* in the vector of a pair, with two towers */
    size_t texts_together; /* how many inputs without a picture are worth one pass; 0 means 1 */
    output_layers outputs;
    arena memory; /* names and tables */
    arena values; /* tensors */
};

/* Fills a zeroed model. `defaults` is NULL, or values for settings that nothing else gives. After a failure
 * too, end with model_release. */
mmt_status model_load(model_files *files, const mmt_setting *defaults, const mmt_load_options *options,
                      mmt_model *model, mmt_error *error);
void model_release(mmt_model *model);

/* The checkpoint of an `mmt` model with seeded weights, at the sizes in the options' settings, and the sizes
 * that it has where those give none. */
mmt_status model_random_checkpoint(uint64_t seed, const mmt_load_options *options, checkpoint *file,
                                   mmt_error *error);
extern const mmt_setting RANDOM_MODEL_DEFAULTS[];

/* Whatever the sample needs is left in `memory`. `decoding` is as for image_prepare. */
mmt_status model_read(const mmt_model *model, const mmt_input *input, budget *decoding, arena *memory,
                      sample *read, mmt_error *error);

/* For a family's `arrange`, on an input with a picture. */
void layout_without_class_token(mmt_layout *layout);

/* How many inputs like this one to take through the model at once: 1 to MAX_TOGETHER. */
size_t model_together(const mmt_model *model, const mmt_input *input);

/* Returns the vectors, [count, info.dim], of samples that all have a picture or all have none. The caller
 * sets the pass's count, all_rows and observer; the rest is filled in. */
matrix model_forward(workspace *work, const mmt_model *model, const sample *samples, encoder_pass *pass);
