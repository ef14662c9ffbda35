/* Raw text through each kind of tokenizer. Seeds: tests/data/text/tokenizers */
#include "fuzz/check_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const FOLDERS[] = {FUZZ_FOLDER("basic-english"),   FUZZ_FOLDER("added"),
                                          FUZZ_FOLDER("accents"),         FUZZ_FOLDER("clip-spaced"),
                                          DATA_DIR "/models/siglip",      DATA_DIR "/models/siglip2",
                                          DATA_DIR "/models/bert-unigram"};
    static const tokenizer *loaded[COUNT_OF(FOLDERS)];
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
        const tokenizer_options options = {
            FOLDERS[i], NULL, i ? -1 : TOKENIZER_BASIC_ENGLISH, -1, FUZZ_ROWS, TOKENIZER_CLASSES, false};
        if (!loaded[i] && tokenizer_load(&options, test_memory(), &loaded[i], NULL) != MMT_OK)
            abort();
        const text_recipe recipe = {loaded[i], .vocab_size = FUZZ_ROWS,
                                    .max_tokens = size % 2 ? 20 : SIZE_MAX};
        fuzz_text(mmt_text_utf8((const char *)data, size), recipe);
    }
    return 0;
}
