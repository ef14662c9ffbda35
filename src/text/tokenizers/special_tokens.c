/* Added and special tokens. Up to four files list them, and the first word on a token holds. */
#include "text/tokenizers/description.h"

#include <stdlib.h>

typedef struct collector {
    const description *files;
    tokenizer *splitter;
    arena *memory, *scratch;
    table seen; /* text as the files give it, to id */
    mmt_error *error;
} collector;

enum { UNK, PAD, MASK, CLS, SEP, BOS, EOS, ROLE_COUNT };
static const char *const ROLE_KEYS[ROLE_COUNT] = {"unk_token", "pad_token", "mask_token", "cls_token",
                                                  "sep_token", "bos_token", "eos_token"};

static const char *const USUAL_TOKENS[][ROLE_COUNT] = {
    [TOKENIZER_WORDPIECE] = {"[UNK]", "[PAD]", "[MASK]", "[CLS]", "[SEP]"},
    [TOKENIZER_BYTE_BPE] = {"<|endoftext|>", "<|endoftext|>", [BOS] = "<|startoftext|>", "<|endoftext|>"},
    [TOKENIZER_UNIGRAM] = {"<unk>", "<pad>", "<mask>", "<s>", "</s>", "<s>", "</s>"},
    [TOKENIZER_BARE_UNIGRAM] = {"<unk>", "</s>", [EOS] = "</s>"},
    [TOKENIZER_PIECE_BPE] = {"<unk>", "<pad>", "<mask>", [BOS] = "<bos>", "<eos>"},
};

static const char *const EXTRA_KEYS[] = {"additional_special_tokens", "extra_special_tokens"};

/* A token is written as a string, or as an object with flags. */
static const char *content_of(json_t *token) {
    return json_string_value(json_is_object(token) ? json_at(token, "content") : token);
}

/* Of a value that should be an id; -2, which none is, if it is no number. */
static double number_of(const json_t *value) {
    return json_is_number(value) ? json_number_value(value) : -2;
}

/* -1 if no file gives one. */
static double id_of(const collector *c, const char *content) {
    const json_t *added = json_object_get(c->files->added, content);
    const int32_t id = table_get(&c->seen, span_of(content));
    return id >= 0 ? id : added ? number_of(added) : table_get(&c->splitter->vocab.ids, span_of(content));
}

static mmt_status make_findable(collector *c, byte_span text, int32_t id, bool normalised) {
    added_tokens *added = normalised ? &c->splitter->added_normal : &c->splitter->added_raw;
    if (normalised && !tokenizer_steps_of(c->splitter)->normalise(c->splitter, &text, c->scratch))
        return FAIL_MEMORY(c->error);
    if (text.size > LONGEST_ADDED_TOKEN)
        return FAIL(c->error, MMT_ERROR_LIMIT, "longer than the limit of %d bytes", LONGEST_ADDED_TOKEN);
    if (!text.size)
        return FAIL(c->error, MMT_ERROR_UNSUPPORTED, "empty, or empty once it is normalised");
    text.data = (uint8_t *)arena_string(c->memory, (const char *)text.data, text.size);
    if (!text.data)
        return FAIL_MEMORY(c->error);
    if (table_get(&added->ids, text) < 0)
        table_put(&added->ids, text, id);
    added->starts[text.data[0]] = added->sizes[text.size] = true;
    added->longest = size_max(added->longest, text.size);
    return MMT_OK;
}

/* lstrip and rstrip take white space along, which makes a token only in BPE over characters. */
static mmt_status register_token(collector *c, byte_span text, double id, json_t *flags, bool normalised) {
    vocabulary *vocab = &c->splitter->vocab;
    if (json_is_true(json_at(flags, "single_word")))
        return FAIL(c->error, MMT_ERROR_UNSUPPORTED, "single_word is not supported");
    if (c->splitter->info.kind == TOKENIZER_PIECE_BPE &&
        (json_is_true(json_at(flags, "lstrip")) || json_is_true(json_at(flags, "rstrip"))))
        return FAIL(c->error, MMT_ERROR_UNSUPPORTED, "lstrip and rstrip are not supported");
    if (id == -1)
        return FAIL(c->error, MMT_ERROR_FORMAT, "not in the vocabulary");
    if (id_check(id, c->files->rows, c->error) != MMT_OK)
        return FAIL(c->error, MMT_ERROR_SETTING, "its id is not one of the %zu rows of the model's embedding",
                    c->files->rows);
    const int32_t known = table_get(&vocab->ids, text);
    if (known >= 0 ? known != id : tokenizer_token(c->splitter, (int32_t)id) != NULL)
        return FAIL(c->error, MMT_ERROR_FORMAT, "its id %d is at odds with the vocabulary", (int)id);
    if (known < 0 && !vocabulary_name(vocab, (size_t)id, text, c->memory))
        return FAIL_MEMORY(c->error);
    table_put(&c->seen, text, (int32_t)id);
    const json_t *flag = json_at(flags, "normalized");
    return make_findable(c, text, (int32_t)id, flag ? json_is_true(flag) : normalised);
}

/* `normalised` holds unless `flags` says otherwise. */
static mmt_status add_token(collector *c, const char *content, double id, json_t *flags, bool normalised) {
    if (!content)
        return FAIL(c->error, MMT_ERROR_FORMAT, "an added token has no content");
    if (table_get(&c->seen, span_of(content)) >= 0)
        return MMT_OK;
    const mmt_status status = register_token(c, span_of(content), id, flags, normalised);
    return status == MMT_OK ? status
                            : error_at(c->error, status, arena_printf(c->scratch, "added token %s", content));
}

static mmt_status add_listed(collector *c, json_t *token, double id) {
    return add_token(c, content_of(token), id, token, !json_is_true(json_at(token, "special")));
}

static mmt_status add_named(collector *c, json_t *token) {
    const char *content = content_of(token);
    return content ? add_token(c, content, id_of(c, content), token, false) : MMT_OK;
}

static json_t *named(const collector *c, const char *key) {
    json_t *older = json_at(c->files->special_map, key);
    return older ? older : json_at(c->files->config, key);
}

static const char *usual_token(const collector *c, size_t which) {
    return USUAL_TOKENS[c->splitter->info.kind][which];
}

static const char *token_in_role(const collector *c, size_t which) {
    const char *content = content_of(named(c, ROLE_KEYS[which]));
    return content ? content : usual_token(c, which);
}

static mmt_status add_those_listed(collector *c) {
    const char *key;
    size_t index;
    json_t *value;
    json_object_foreach(json_at(c->files->config, "added_tokens_decoder"), key, value) {
        TRY(add_listed(c, value, is_digit(*key) ? (double)strtoul(key, NULL, 10) : -2));
    }
    json_array_foreach(json_at(c->files->pipeline, "added_tokens"), index, value) {
        TRY(add_listed(c, value, number_of(json_at(value, "id"))));
    }
    return MMT_OK;
}

static mmt_status add_those_with_roles(collector *c) {
    const char *key;
    size_t index;
    json_t *token;
    for (size_t i = 0; i < ROLE_COUNT; i++) {
        const char *usual = description_has_defaults(c->files) ? usual_token(c, i) : NULL;
        if (named(c, ROLE_KEYS[i]))
            TRY(add_named(c, named(c, ROLE_KEYS[i])));
        else if (usual && id_of(c, usual) >= 0)
            TRY(add_token(c, usual, id_of(c, usual), NULL, false));
    }
    for (size_t i = 0; i < COUNT_OF(EXTRA_KEYS); i++) {
        json_array_foreach(named(c, EXTRA_KEYS[i]), index, token) {
            TRY(add_named(c, token));
        }
        json_object_foreach(named(c, EXTRA_KEYS[i]), key, token) {
            TRY(add_named(c, token));
        }
    }
    return MMT_OK;
}

/* Those in added_tokens.json that have no role are ordinary words. */
static mmt_status add_the_rest(collector *c) {
    const char *content;
    json_t *id;
    json_object_foreach(c->files->added, content, id) {
        TRY(add_token(c, content, number_of(id), NULL, true));
    }
    return MMT_OK;
}

static mmt_status require(const collector *c, const char *content, int32_t *id) {
    *id = (int32_t)id_of(c, content);
    if (*id < 0)
        return FAIL(c->error, MMT_ERROR_FORMAT, "the vocabulary has no %.60s, which this tokenizer needs",
                    content);
    return MMT_OK;
}

static mmt_status read_enclosing_id(const collector *c, const json_t *value, int32_t *id) {
    if (id_check(number_of(value), c->files->rows, NULL) != MMT_OK)
        return FAIL(c->error, MMT_ERROR_FORMAT, "post_processor has a token without an id in the vocabulary");
    *id = (int32_t)number_of(value);
    return MMT_OK;
}

/* The text, with at most one id before it and one after it. */
static mmt_status read_template(const collector *c, json_t *processor) {
    json_t *steps = json_at(processor, "single");
    const size_t text_at = json_at(steps, "0.Sequence") ? 0 : 1;
    bool plain = json_at(json_array_get(steps, text_at), "Sequence") && json_array_size(steps) <= text_at + 2;
    for (size_t i = 0; plain && i < json_array_size(steps); i++) {
        if (i == text_at)
            continue;
        const char *name = json_string_value(json_at(json_array_get(steps, i), "SpecialToken.id"));
        json_t *ids = json_at(json_object_get(json_at(processor, "special_tokens"), name), "ids");
        plain = json_array_size(ids) == 1;
        if (plain)
            TRY(read_enclosing_id(c, json_at(ids, "0"),
                                  i < text_at ? &c->splitter->opening_id : &c->splitter->info.closing_id));
    }
    if (!plain)
        return FAIL(
            c->error, MMT_ERROR_UNSUPPORTED,
            "post_processor's template is not supported: only one token before the text and one after");
    return MMT_OK;
}

static mmt_status find_enclosing(const collector *c) {
    tokenizer *splitter = c->splitter;
    json_t *processor = json_at(c->files->pipeline, "post_processor");
    if (json_says(processor, "type", "TemplateProcessing"))
        return read_template(c, processor);
    if (json_says(processor, "type", "BertProcessing") || json_says(processor, "type", "RobertaProcessing")) {
        TRY(read_enclosing_id(c, json_at(processor, "cls.1"), &splitter->opening_id));
        return read_enclosing_id(c, json_at(processor, "sep.1"), &splitter->info.closing_id);
    }
    if (processor)
        return FAIL(c->error, MMT_ERROR_UNSUPPORTED,
                    "post_processor is not supported: only TemplateProcessing, BertProcessing and "
                    "RobertaProcessing are");
    if (!description_has_defaults(c->files))
        return MMT_OK;
    const int kind = splitter->info.kind;
    const bool wordpiece = kind == TOKENIZER_WORDPIECE, optional = kind == TOKENIZER_PIECE_BPE;
    if (kind != TOKENIZER_BARE_UNIGRAM &&
        !(optional && json_says(c->files->config, "add_bos_token", "false")))
        TRY(require(c, token_in_role(c, wordpiece ? CLS : BOS), &splitter->opening_id));
    if (!optional || json_says(c->files->config, "add_eos_token", "true"))
        TRY(require(c, token_in_role(c, wordpiece ? SEP : EOS), &splitter->info.closing_id));
    return MMT_OK;
}

static size_t count_of(const json_t *container) {
    return json_array_size(container) + json_object_size(container);
}

mmt_status special_tokens_load(const description *files, tokenizer *splitter, arena *memory, arena *scratch,
                               mmt_error *error) {
    collector c = {files, splitter, memory, scratch, .error = error};
    const size_t extra = count_of(named(&c, EXTRA_KEYS[0])) + count_of(named(&c, EXTRA_KEYS[1]));
    const size_t listed = count_of(json_at(files->config, "added_tokens_decoder")) +
                          count_of(json_at(files->pipeline, "added_tokens")) + count_of(files->added);
    const size_t most = ROLE_COUNT + extra + listed;
    if (!table_create(&c.seen, most, scratch) || !table_create(&splitter->added_raw.ids, most, memory) ||
        !table_create(&splitter->added_normal.ids, most, memory))
        return FAIL_MEMORY(error);
    TRY(add_those_listed(&c));
    TRY(add_those_with_roles(&c));
    TRY(add_the_rest(&c));
    const char *unknown = json_string_value(json_at(files->pipeline, "model.unk_token"));
    TRY(require(&c, unknown ? unknown : token_in_role(&c, UNK), &splitter->unknown_id));
    if (splitter->info.kind >= TOKENIZER_UNIGRAM)
        splitter->info.pad_id = (int32_t)id_of(&c, token_in_role(&c, PAD));
    return find_enclosing(&c);
}
