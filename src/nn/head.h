/* The layers that turn vectors into logits. */
#pragma once

#include "nn/layers.h"

typedef struct output_head {
    bool unit_length;    /* vectors are scaled to length 1 first */
    linear_layer hidden; /* if it has outputs: this, `norm` and GELU come before `out` */
    norm_layer norm;
    linear_layer out;
} output_head;

/* Returns the logits, [vectors.rows, classes]. The vectors may be changed. */
matrix head_logits(workspace *work, const output_head *head, matrix vectors);
