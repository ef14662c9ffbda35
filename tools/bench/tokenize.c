/* Times a tokenizer on a JSON Lines file of strings, or prints each string's ids. */
#include "base/json.h"
#include "base/system.h"
#include "models/model.h"
#include "text/scan.h"

#include <stdio.h>

static const char USAGE[] = "usage: mmt-bench-tokenize [--ids] FOLDER [basic_english] TEXTS.jsonl\n";

typedef struct job {
    tokenizer_options options;
    const char *path;
    bool print_ids;
    mmt_text *texts;
    size_t count, capacity;
    arena memory, scratch;
} job;

static double milliseconds(void) {
    return 1e3 * seconds_now();
}

static mmt_status add_text(job *work, byte_span line, mmt_error *error) {
    json_t *string = json_loadb((const char *)line.data, line.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    const bool valid = json_is_string(string);
    const size_t size = json_string_length(string);
    const char *copy = arena_string(&work->memory, json_string_value(string), size);
    json_decref(string);
    if (!valid)
        return FAIL(error, MMT_ERROR_FORMAT, "%s: not a JSON string: %.*s", work->path, SHOWN(line));
    work->texts = arena_grow(&work->memory, work->texts, &work->capacity, work->count + 1, sizeof(mmt_text));
    if (!copy || !work->texts)
        return FAIL_MEMORY(error);
    work->texts[work->count++] = mmt_text_utf8(copy, size);
    return MMT_OK;
}

static mmt_status read_texts(job *work, mmt_error *error) {
    byte_span rest;
    TRY(file_read(work->path, (size_t)1 << 30, &work->memory, &rest, error));
    while (rest.size) {
        const byte_span line = span_trim(span_take_line(&rest));
        if (line.size)
            TRY(add_text(work, line, error));
    }
    return MMT_OK;
}

static void print_ids(token_ids ids) {
    for (size_t i = 0; i < ids.count; i++)
        printf(i ? " %d" : "%d", ids.values[i]);
    putchar('\n');
}

static mmt_status run(job *work, mmt_error *error) {
    text_recipe recipe = {.vocab_size = work->options.vocab_size, .max_tokens = SIZE_MAX};
    const double load_start = milliseconds();
    TRY(tokenizer_load(&work->options, &work->memory, &recipe.tokenizer, error));
    const double load_time = milliseconds() - load_start;
    TRY(read_texts(work, error));
    size_t tokens = 0;
    const double start = milliseconds();
    for (size_t i = 0; i < work->count; i++) {
        token_ids ids;
        arena_reset(&work->scratch, 0);
        TRY(text_prepare(&work->texts[i], &recipe, &work->scratch, &ids, error));
        tokens += ids.count;
        if (work->print_ids)
            print_ids(ids);
    }
    if (!work->print_ids)
        printf("{\"load_ms\": %.3f, \"encode_ms\": %.3f, \"texts\": %zu, \"tokens\": %zu}\n", load_time,
               milliseconds() - start, work->count, tokens);
    return MMT_OK;
}

static bool read_arguments(int argc, char **argv, job *work) {
    const char *words[3];
    size_t count = 0;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--ids") == 0)
            work->print_ids = true;
        else if (count == COUNT_OF(words))
            return false;
        else
            words[count++] = argv[i];
    }
    if (count < 2)
        return false;
    work->options.vocabulary = words[0];
    work->path = words[count - 1];
    if (count == 3 && strcmp(words[1], "basic_english") == 0)
        work->options.kind = TOKENIZER_BASIC_ENGLISH; /* the files of the other kinds name their class */
    return count == 2 || work->options.kind >= 0;
}

int main(int argc, char **argv) {
    job work = {.options = {.kind = -1, .lowercase = -1, .vocab_size = 1 << 22}};
    if (!read_arguments(argc, argv, &work)) {
        fputs(USAGE, stderr);
        return 2;
    }
    tokenizer_class classes[8 * MOST_CLASSES] = {0}, *next = classes;
    for (size_t i = 0; i < FAMILY_COUNT; i++)
        for (const tokenizer_class *each = FAMILIES[i]->tokenizers; each && each->name; each++)
            *next++ = *each;
    work.options.classes = classes;
    mmt_error error;
    const bool failed = run(&work, &error) != MMT_OK;
    if (failed)
        fprintf(stderr, "mmt-bench-tokenize: %s\n", error.message);
    arena_free(&work.scratch);
    arena_free(&work.memory);
    return failed;
}
