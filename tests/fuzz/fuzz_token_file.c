/* Token files. Seeds: tests/data/text/tokens */
#include "fuzz/check_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const text_recipe recipe = {.vocab_size = FUZZ_ROWS, .max_tokens = 20, .ids_end_special = true};
    fuzz_text(mmt_text_token_bytes(data, size), recipe);
    return 0;
}
