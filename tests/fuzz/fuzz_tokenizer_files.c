/* Vocabularies, merges, SentencePiece models and tokenizers' configs. The input takes the place of each file
 * of a folder in turn. Seeds:
 * tests/data/text/tokenizers tests/data/models
 */
#include "fuzz/check_text.h"

#include <stdio.h>
#include <unistd.h>

typedef struct trial {
    const char *folder, *fuzzed; /* in the scratch folder */
    const char *companion;       /* a fixture's file that lies beside it, or NULL */
    int kind;
} trial;

static const trial TRIALS[] = {
    {"a", "a/tokenizer.json", NULL, -1},
    {"b", "b/vocab.txt", NULL, TOKENIZER_BASIC_ENGLISH},
    {"c", "c/vocab.txt", NULL, TOKENIZER_WORDPIECE},
    {"d", "d/tokenizer_config.json", FUZZ_FOLDER("vocab-txt/vocab.txt"), -1},
    {"e", "e/special_tokens_map.json", FUZZ_FOLDER("vocab-txt/vocab.txt"), TOKENIZER_WORDPIECE},
    {"f", "f/added_tokens.json", FUZZ_FOLDER("vocab-txt/vocab.txt"), TOKENIZER_WORDPIECE},
    {"g", "g/merges.txt", FUZZ_FOLDER("clip-merges-txt/vocab.json"), TOKENIZER_BYTE_BPE},
    {"h", "h/spiece.model", DATA_DIR "/models/siglip/tokenizer_config.json", -1},
    {"i", "i/tokenizer.model", DATA_DIR "/models/siglip2/tokenizer_config.json", -1},
    {"j", "j/tokenizer.json", DATA_DIR "/models/siglip2/tokenizer_config.json", -1},
    {"k", "k/tokenizer.json", DATA_DIR "/models/bert-unigram/tokenizer_config.json", -1},
};

static const char *folders[COUNT_OF(TRIALS)], *paths[COUNT_OF(TRIALS)];

static void set_up(size_t index) {
    const trial *t = &TRIALS[index];
    paths[index] = test_write_text(t->fuzzed, "");
    folders[index] = test_path(t->folder);
    if (t->companion) {
        const byte_span content = test_read(t->companion);
        test_write(arena_printf(test_memory(), "%s%s", t->folder, strrchr(t->companion, '/')), content.data,
                   content.size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char TEXT[] =
        "The cats aren't [SEP] in New York<|endoftext|>, caf\xC3\xA9 \xE7\x8C\xAB <e> 42";
    for (size_t i = 0; i < COUNT_OF(TRIALS); i++) {
        if (!paths[i])
            set_up(i);
        FILE *file = fopen(paths[i], "r+"); /* emptying it first would make some file systems flush it */
        if (!file || fwrite(data, 1, size, file) != size || fclose(file) || truncate(paths[i], (off_t)size))
            abort();
        const tokenizer_options options = {folders[i],        NULL, TRIALS[i].kind, -1, FUZZ_ROWS,
                                           TOKENIZER_CLASSES, false};
        text_recipe recipe = {.vocab_size = FUZZ_ROWS, .max_tokens = SIZE_MAX};
        arena memory = {0};
        mmt_error error;
        if (tokenizer_load(&options, &memory, &recipe.tokenizer, &error) == MMT_OK)
            fuzz_text(mmt_text_string(TEXT), recipe);
        arena_free(&memory);
    }
    return 0;
}
