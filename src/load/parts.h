/* Loading the parts that several families have. */
#pragma once

#include "image/recipe.h"
#include "load/bind.h"
#include "nn/embedding.h"
#include "nn/encoder.h"
#include "nn/head.h"
#include "text/text.h"

enum { MAX_SEQUENCE = 1 << 18 }; /* tokens */

/* ---- The encoder ---- */

/* What a family calls the tensors of its encoder, and the defaults of its settings. */
typedef struct encoder_names {
    const char *blocks; /* followed by the block's number and a dot */
    bool lone_block;    /* there is one block, and it has no number */
    /* Stems inside a block. */
    const char *norm1, *norm2;
    const char *qkv[3]; /* queries, keys and values; or only the first, which then holds all three */
    const char *out, *up, *down;
    const char *gain1, *gain2; /* whole names inside a block, where the form has layer_scale */
    const char *final_norm;
    const char *eps, *activation; /* a NULL activation is never guessed */
    const char *heads_hint;       /* NULL, or what to add when asking for the number of heads */
} encoder_names;

/* net->form is set already, but for its activation. The first encoder loaded gives the model its depth and
 * heads. */
void load_encoder(loader *load, encoder *net, const encoder_names *names, size_t dim, tower_id tower);

/* For families that leave it to the setting. */
pooling load_pooling(loader *load, const char *fallback);

/* The number of heads, which is never guessed. `hint` may be NULL. */
size_t load_heads(loader *load, setting_id id, size_t dim, const char *hint);

/* Binds `heads` layers, each the next dim / heads rows of the stack from row `first` on. */
linear_layer *bind_heads(loader *load, weight_stack *stack, size_t first, size_t dim, size_t heads,
                         unsigned flags);

/* Binds a stack of queries', keys' and values' weights for attend_one_query. */
void bind_one_query(loader *load, weight_stack *qkv, const encoder *net, pooled_projections *layers);

/* ---- Inputs ---- */

/* Binds the patch convolution. */
void load_patches(loader *load, patch_layer *layer, const char *stem, size_t dim, unsigned flags);

/* Sets how pictures are read, for a position table with rows for so many `patches`, or 0 if it is resized to
 * fit. Without a processor's file, the defaults are those of the class `usual`, or of torchvision's ToTensor
 * if that is NULL. */
void load_pictures(loader *load, image_recipe *recipe, size_t patches, const processor_class *usual);

/* Binds the token embedding, [vocabulary, dim], and sets how texts are read. `kind` is the default of the
 * `tokenizer` setting, or NULL. */
matrix load_texts(loader *load, text_recipe *recipe, const char *table, size_t dim, size_t max_tokens,
                  const char *kind);

/* For families that leave padding to the user: pad_to and pad_id. `masked` says that the pad id matters even
 * where libmmt pads nothing. */
void load_padding(loader *load, text_recipe *recipe, bool masked);

/* For families whose original masks the padding at the end of a text. */
void load_trailing_mask(loader *load, text_recipe *recipe);

/* For families whose every text is padded to max_tokens. */
void load_fixed_length(loader *load, text_recipe *recipe);

/* ---- Outputs ---- */

/* What follows a family's own vector. */
typedef struct output_layers {
    bool unit_length;        /* the vector is scaled to length 1 */
    linear_layer projection; /* if it has outputs, they are the vector */
    output_head head;
    const char *no_head; /* why there are no classes */
    const char *no_text; /* NULL, or why the head takes no input that has a text */
} output_layers;

/* Binds the layers that the settings `projection` and `head` name. Without either, the head is the family's
 * own at `stem`, if that is not NULL and exists. Returns whether the family is still free to bind a head. */
bool load_outputs(loader *load, output_layers *layers, const char *stem);

/* Names so many classes, and says how their logits become scores. */
void load_labels(loader *load, size_t classes, const char *scoring);
