/* Loading the parts that several families have. */
#pragma once

#include "models/load/loader.h"

/* What a family calls the tensors of its encoder. All but the first and last are stems inside a block. */
typedef struct encoder_names {
    const char *blocks; /* followed by the block's number and a dot */
    const char *norm1, *norm2;
    const char *qkv[3]; /* queries, keys and values; or only the first, which then holds all three */
    const char *out, *up, *down;
    const char *norm;
    const char *eps, *activation; /* defaults of the settings */
} encoder_names;

/* transformers' names for ViT's and ViLT's blocks. */
extern const encoder_names vit_encoder_names;

/* The first encoder takes the plain settings and gives the model its depth and heads; a second takes the text
 * ones. */
typedef enum encoder_place { ENCODER_FIRST, ENCODER_SECOND } encoder_place;

void load_encoder(loader *load, mmt_model *model, encoder *net, const encoder_names *names, size_t dim,
                  encoder_place place);

/* The number of heads, which is never guessed. */
size_t load_heads(loader *load, setting_id id, size_t dim);

/* Binds `heads` layers, each the next dim / heads rows of the stack from row `first` on. */
linear_layer *bind_heads(loader *load, weight_stack *stack, size_t first, size_t dim, size_t heads,
                         unsigned flags);

/* A family's defaults for the settings of pictures. */
typedef struct picture_defaults {
    const char *resize; /* NULL: the short side becomes the image size */
    const char *filter, *rounding, *mean, *std;
    const char *divisor; /* not NULL: pictures keep their proportions */
} picture_defaults;

/* Binds the patch convolution, whose position table has `patches` rows for it, and sets how pictures are
 * read. */
void load_pictures(loader *load, mmt_model *model, patch_layer *layer, const char *stem, unsigned flags,
                   size_t dim, size_t patches, const picture_defaults *defaults);

/* Binds the table of ids, [vocabulary, dim], and sets how texts are read. `kind` is the default tokenizer, or
 * NULL. */
matrix load_texts(loader *load, mmt_model *model, const char *table, size_t dim, size_t max_tokens,
                  const char *kind);

/* For families whose answers depend on padding. `masked` says that the pad id matters even where nothing is
 * padded. */
void load_padding(loader *load, mmt_model *model, bool masked);

/* Binds the linear head that the `head` setting names, or else the one at `stem` if that is not NULL and
 * exists. Says whether there is one. */
bool load_head(loader *load, mmt_model *model, const char *stem);

/* Names the classes of model->head.out, and says how their logits become scores. */
void load_labels(loader *load, mmt_model *model, const char *scoring);

/* Moves the scope out of a module of this name, if it is in one: transformers' heads lie beside their model.
 */
void loader_leave(loader *load, const char *module);
