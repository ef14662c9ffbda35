/* The steps that a sentence-transformers folder puts after its network. */
#pragma once

#include "load/files.h"
#include "load/loader.h"

/* Turns the pooling and the longest text into settings, and says whether vectors are scaled to length 1. A
 * step that libmmt does not run is a failure. */
bool load_modules(loader *load, const model_files *files);

/* Call it once the family is loaded, with its tokenizer if it has one. */
void check_modules(loader *load, const model_files *files, const tokenizer *splitter);
