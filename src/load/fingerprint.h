/* A number that changes with a model's weights, settings and vocabulary. Users store it, so one model must
 * have the same fingerprint in every release. */
#pragma once

#include "load/loader.h"

/* Call it after loader_read. `splitter` may be NULL. */
uint64_t load_fingerprint(const loader *load, const tokenizer *splitter);
