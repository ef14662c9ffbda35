/* Token files. Seeds: tests/data/text/tokens */
#include "fuzz/check_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const text_recipe recipe = {.vocab_size = FUZZ_ROWS,
                                .max_tokens = 20,
                                .mask = (mask_rule)(size % 4),
                                .end = (end_rule)(size / 4 % 4)};
    fuzz_text(mmt_text_token_bytes(data, size), recipe);
    return 0;
}
