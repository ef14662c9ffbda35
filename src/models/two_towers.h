/* What the families share that have one encoder for pictures and one for texts, with a common space of
 * vectors. */
#pragma once

#include "models/model.h"

typedef struct tower_loader {
    const char *mark;       /* a tensor that shows that the file has this tower */
    const char *modules[2]; /* the starts of all its tensors' names; the second may be NULL */
    void (*load)(loader *load, mmt_model *model);
} tower_loader;

/* Loads the towers that the file has and the caller wants. */
void load_towers(loader *load, mmt_model *model, const tower_loader towers[TOWER_COUNT]);

/* Whether the caller's labels are texts to choose among, rather than the names of a head's classes. */
bool is_zero_shot(const loader *load);

/* For a family's `complete`. The logit of a label is `scale` times its cosine to the input, plus `bias`. */
void make_zero_shot_head(loader *load, mmt_model *model, float scale, float bias, const char *scoring);

/* For a family's `arrange`. */
void layout_for_tower(mmt_layout *layout, const encoder *net);
