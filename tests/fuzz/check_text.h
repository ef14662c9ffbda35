/* What the fuzz targets for text share. */
#pragma once

#include "support/classes.h"
#include "support/support.h"
#include "text/text.h"

#include <stdlib.h>

#define FUZZ_FOLDER(name) (DATA_DIR "/text/tokenizers/" name)

enum { FUZZ_ROWS = 1000 };

/* The models index their tables with these ids unchecked, so any that come back must fit. */
static inline void fuzz_text(mmt_text text, text_recipe recipe) {
    arena memory = {0};
    mmt_error error;
    token_ids ids;
    text.truncate = true;
    if (text_prepare(&text, &recipe, &memory, &ids, &error) == MMT_OK)
        for (size_t i = 0; i < ids.count; i++)
            if (i >= recipe.max_tokens || ids.values[i] < 0 || ids.values[i] >= FUZZ_ROWS)
                abort();
    arena_free(&memory);
}
