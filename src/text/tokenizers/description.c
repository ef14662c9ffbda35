#include "text/tokenizers/description.h"

#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>

/* A value that changes the ids, and what it may be. "null" also stands for a value that is absent. */
typedef struct rule {
    const char *path, *allowed[2];
} rule;

#define WORD_PATTERN "'s|'t|'re|'ve|'m|'ll|'d|[\\p{L}]+|[\\p{N}]|[^\\s\\p{L}\\p{N}]+"

static const rule WORDPIECE_RULES[] = {
    {"model.type", {"WordPiece", "null"}},
    {"model.continuing_subword_prefix", {"##"}},
    {"model.max_input_chars_per_word", {"100"}},
    {"normalizer.type", {"BertNormalizer"}},
    {"normalizer.clean_text", {"true"}},
    {"pre_tokenizer.type", {"BertPreTokenizer"}},
    {0},
};

static const rule BYTE_BPE_RULES[] = {
    {"model.type", {"BPE", "null"}},
    {"model.end_of_word_suffix", {"</w>"}},
    {"model.continuing_subword_prefix", {"", "null"}},
    {"model.dropout", {"null", "0"}},
    {"model.fuse_unk", {"false", "null"}},
    {"model.byte_fallback", {"false", "null"}},
    {"model.ignore_merges", {"false", "null"}},
    {"normalizer.normalizers.0.type", {"NFC"}},
    {"normalizer.normalizers.1.pattern.Regex", {"\\s+"}},
    {"normalizer.normalizers.1.content", {" "}},
    {"normalizer.normalizers.2.type", {"Lowercase"}},
    {"normalizer.normalizers.3.type", {"null"}},
    {"pre_tokenizer.pretokenizers.0.pattern.Regex",
     {"<\\|startoftext\\|>|<\\|endoftext\\|>|" WORD_PATTERN, WORD_PATTERN}},
    {"pre_tokenizer.pretokenizers.0.behavior", {"Removed"}},
    {"pre_tokenizer.pretokenizers.0.invert", {"true"}},
    {"pre_tokenizer.pretokenizers.1.type", {"ByteLevel"}},
    {"pre_tokenizer.pretokenizers.1.add_prefix_space", {"false"}},
    {"pre_tokenizer.pretokenizers.1.use_regex", {"true", "null"}},
    {"pre_tokenizer.pretokenizers.2.type", {"null"}},
    {0},
};

static const rule UNIGRAM_RULES[] = {
    {"model.type", {"Unigram", "null"}},
    {"model.byte_fallback", {"false", "null"}},
    {0},
};

/* A class of transformers builds these steps itself, whatever the file says. */
static const rule UNIGRAM_STEP_RULES[] = {
    {"normalizer.type", {"Precompiled", "null"}},
    {"pre_tokenizer.pretokenizers.0.type", {"WhitespaceSplit"}},
    {"pre_tokenizer.pretokenizers.1.type", {"Metaspace"}},
    {"pre_tokenizer.pretokenizers.1.replacement", {SPACE_SIGN}},
    {"pre_tokenizer.pretokenizers.1.add_prefix_space", {"true", "null"}},
    {"pre_tokenizer.pretokenizers.1.prepend_scheme", {"always", "null"}},
    {"pre_tokenizer.pretokenizers.1.split", {"true", "null"}},
    {"pre_tokenizer.pretokenizers.2.type", {"null"}},
    {0},
};

static const rule PIECE_BPE_RULES[] = {
    {"model.type", {"BPE", "null"}},
    {"model.byte_fallback", {"true"}},
    {"model.dropout", {"null", "0"}},
    {"model.ignore_merges", {"false", "null"}},
    {"model.continuing_subword_prefix", {"", "null"}},
    {"model.end_of_word_suffix", {"", "null"}},
    {0},
};

static const rule PIECE_CONFIG_RULES[] = {
    {"add_prefix_space", {"true", "null"}}, {"legacy", {"true", "null"}}, {0}};

/* transformers neither cuts nor pads unless it is asked to, but it then keeps to these sides. */
static const rule SIDE_RULES[] = {
    {"truncation.direction", {"Right", "null"}},
    {"padding.direction", {"Right", "null"}},
    {0},
};

static const rule CONFIG_RULES[] = {
    {"truncation_side", {"right", "null"}},
    {"padding_side", {"right", "null"}},
    {"split_special_tokens", {"false", "null"}},
    {"do_basic_tokenize", {"true", "null"}},
    {"never_split.0", {"null"}},
    {0},
};

json_t *json_at(json_t *root, const char *path) {
    while (root && *path) {
        char key[64]; /* json_object_getn needs jansson 2.14 */
        const size_t length = strcspn(path, ".");
        snprintf(key, sizeof key, "%.*s", (int)length, path);
        root = is_digit(*key) ? json_array_get(root, strtoul(key, NULL, 10)) : json_object_get(root, key);
        path += length + (path[length] == '.');
    }
    return json_is_null(root) ? NULL : root;
}

static const char *spelling(const json_t *value, number_text *number) {
    *number = number_format(json_number_value(value), 9);
    return !value                   ? "null"
           : json_is_string(value)  ? json_string_value(value)
           : json_is_number(value)  ? number->text
           : json_is_boolean(value) ? (json_is_true(value) ? "true" : "false")
                                    : "a list or an object";
}

bool json_says(json_t *root, const char *path, const char *text) {
    number_text number;
    return text && strcmp(spelling(json_at(root, path), &number), text) == 0;
}

static mmt_status check_rules(json_t *root, const char *name, const rule *rules, mmt_error *error) {
    number_text number;
    for (const rule *r = rules; root && r->path; r++)
        if (!json_says(root, r->path, r->allowed[0]) && !json_says(root, r->path, r->allowed[1]))
            return FAIL(error, MMT_ERROR_UNSUPPORTED, "%s: %s is '%.120s', and only '%s' is supported", name,
                        r->path, spelling(json_at(root, r->path), &number), r->allowed[0]);
    return MMT_OK;
}

const tokenizer_class *description_class(const description *files) {
    const char *name = json_string_value(json_at(files->config, "tokenizer_class"));
    for (const tokenizer_class *known = files->classes; name && known && known->name; known++)
        if (starts_with(name, known->name))
            return known;
    return NULL;
}

/* -1 for a class that only wraps a tokenizer.json, or for none; -2 for one that is not accepted. */
static int kind_of_class(const description *files) {
    const char *name = json_string_value(json_at(files->config, "tokenizer_class"));
    if (description_class(files))
        return (int)description_class(files)->kind;
    return !name || starts_with(name, "PreTrainedTokenizer") || starts_with(name, "TokenizersBackend") ? -1
                                                                                                       : -2;
}

mmt_status description_kind(const description *files, int *kind, mmt_error *error) {
    number_text number;
    const int named = kind_of_class(files);
    if (named < -1)
        return FAIL(
            error, MMT_ERROR_UNSUPPORTED,
            "tokenizer_config.json: tokenizer_class is '%.120s', which is not supported for this model",
            spelling(json_at(files->config, "tokenizer_class"), &number));
    if (named >= 0)
        *kind = named;
    else if (*kind < 0 && files->pipeline) /* older files don't give the model's type */
        *kind = json_at(files->pipeline, "model.merges")                       ? TOKENIZER_BYTE_BPE
                : json_object_get(json_at(files->pipeline, "model"), "unk_id") ? TOKENIZER_UNIGRAM
                                                                               : TOKENIZER_WORDPIECE;
    return MMT_OK;
}

bool description_has_defaults(const description *files) {
    return !files->pipeline || kind_of_class(files) >= 0;
}

/* Where the two files disagree, transformers follows the config. */
static mmt_status read_switch(const description *files, const char *key, const char *path, bool *value,
                              mmt_error *error) {
    const json_t *given = json_object_get(files->config, key);
    if (given && !json_is_boolean(given) && !json_is_null(given))
        return FAIL(error, MMT_ERROR_FORMAT, "tokenizer_config.json: %s is neither true nor false", key);
    if (!given)
        given = json_at(files->pipeline, path);
    if (json_is_boolean(given))
        *value = json_is_true(given);
    return MMT_OK;
}

static mmt_status check_pipeline(const description *files, tokenizer_kind kind, mmt_error *error) {
    static const char name[] = "tokenizer.json";
    switch (kind) {
    case TOKENIZER_BASIC_ENGLISH:
        break;
    case TOKENIZER_WORDPIECE:
        return check_rules(files->pipeline, name, WORDPIECE_RULES, error);
    case TOKENIZER_BYTE_BPE:
        return check_rules(files->pipeline, name, BYTE_BPE_RULES, error);
    case TOKENIZER_PIECE_BPE:
        return check_rules(files->pipeline, name, PIECE_BPE_RULES, error);
    case TOKENIZER_UNIGRAM:
        TRY(check_rules(files->pipeline, name, UNIGRAM_RULES, error));
        TRY(check_rules(description_class(files) ? NULL : files->pipeline, name, UNIGRAM_STEP_RULES, error));
        __attribute__((fallthrough));
    case TOKENIZER_BARE_UNIGRAM:
        return check_rules(files->config, "tokenizer_config.json", PIECE_CONFIG_RULES, error);
    }
    return MMT_OK;
}

mmt_status description_apply(const description *files, int lowercase, tokenizer *splitter, mmt_error *error) {
    const tokenizer_kind kind = (tokenizer_kind)splitter->info.kind;
    TRY(check_pipeline(files, kind, error));
    TRY(check_rules(files->pipeline, "tokenizer.json", SIDE_RULES, error));
    TRY(check_rules(files->config, "tokenizer_config.json", CONFIG_RULES, error));
    if (kind == TOKENIZER_BYTE_BPE)
        return MMT_OK;
    if (kind == TOKENIZER_WORDPIECE || kind == TOKENIZER_BARE_UNIGRAM)
        TRY(read_switch(files, "do_lower_case", "normalizer.lowercase", &splitter->info.lowercase, error));
    else
        splitter->info.lowercase = description_class(files) && description_class(files)->lowercase;
    if (lowercase >= 0)
        splitter->info.lowercase = lowercase;
    if (kind == TOKENIZER_UNIGRAM && splitter->info.lowercase)
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "the unigram tokenizer can't lower the case");
    if (kind != TOKENIZER_WORDPIECE)
        return MMT_OK;
    splitter->strip_accents = splitter->info.lowercase;
    splitter->split_ideographs = true;
    TRY(read_switch(files, "strip_accents", "normalizer.strip_accents", &splitter->strip_accents, error));
    return read_switch(files, "tokenize_chinese_chars", "normalizer.handle_chinese_chars",
                       &splitter->split_ideographs, error);
}
