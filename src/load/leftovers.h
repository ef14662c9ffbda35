/* What loading did not use. A tensor that the model leaves out is the sign of an edit that changes its
 * vector. */
#pragma once

#include "load/loader.h"

/* Whether the tensor lies in the same dict as the network, rather than elsewhere in a training checkpoint. */
bool is_in_state_dict(const loader *load, const tensor *candidate);

/* Refuses unused tensors, with `advice` on how to go on, and the caller's settings that nothing consulted. */
void check_leftovers(loader *load, const char *advice);

/* Call it before reporting a missing tensor. It fails first, with the cause, if the file holds weights in the
 * form that pruning, weight_norm or an adapter leaves them in. */
void refuse_rewritten_weights(loader *load);
