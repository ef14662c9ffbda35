/* Turns settings into the recipe by which a model reads texts. */
#include "load/parts.h"

static const char FROM_FILES[] = "tokenizer files";

static const choice TOKENIZERS[] = {{"basic_english", TOKENIZER_BASIC_ENGLISH},
                                    {"wordpiece", TOKENIZER_WORDPIECE},
                                    {"clip_bpe", TOKENIZER_BYTE_BPE},
                                    {"unigram", TOKENIZER_UNIGRAM},
                                    {"bare_unigram", TOKENIZER_BARE_UNIGRAM},
                                    {"piece_bpe", TOKENIZER_PIECE_BPE},
                                    {NULL, -1}};

/* Shows, among the settings in force, what the tokenizer's files decided. */
static void record_tokenizer(loader *load, const tokenizer_info *about) {
    loader_offer(load, SETTING_VOCABULARY, about->source, FROM_FILES);
    for (const choice *kind = TOKENIZERS; kind->word; kind++)
        if (kind->value == about->kind)
            loader_offer(load, SETTING_TOKENIZER, kind->word, FROM_FILES);
    if (about->kind == TOKENIZER_WORDPIECE || about->kind >= TOKENIZER_BARE_UNIGRAM)
        loader_offer(load, SETTING_LOWERCASE, about->lowercase ? "yes" : "no", FROM_FILES);
}

/* Files that merely lie with the model may belong to something else. So what is wrong with them is kept for
 * the first raw text, and ids run without them. */
static void load_tokenizer(loader *load, text_recipe *recipe, const char *kind) {
    const bool named = loader_setting(load, SETTING_VOCABULARY, NULL),
               assumed = !load->settings.value[SETTING_TOKENIZER];
    const tokenizer_options options = {
        .folder = load->folder,
        .vocabulary = load->settings.value[SETTING_VOCABULARY],
        .kind = loader_choice(load, SETTING_TOKENIZER, kind, TOKENIZERS),
        .lowercase = loader_choice(load, SETTING_LOWERCASE, NULL, CHOICES({"no", 0}, {"yes", 1})),
        .vocab_size = recipe->vocab_size,
        .classes = load->tokenizers,
        .kind_assumed = assumed,
    };
    mmt_error *fault = ARENA_NEW(load->memory, mmt_error, 1);
    if (!loader_have(load, fault))
        return;
    const mmt_status status = tokenizer_load(&options, load->memory, &recipe->tokenizer, fault);
    if (status != MMT_OK && (named || status == MMT_ERROR_RESOURCES))
        load->status = FAIL(load->error, status, "%s", fault->message);
    else if (status != MMT_OK)
        recipe->unusable = fault;
    else if (recipe->tokenizer)
        record_tokenizer(load, tokenizer_describe(recipe->tokenizer));
}

matrix load_texts(loader *load, text_recipe *recipe, const char *table, size_t dim, size_t max_tokens,
                  const char *kind) {
    load->info->vocab_size = recipe->vocab_size =
        loader_agree(load, SETTING_VOCAB_SIZE, tensor_size(load, table, 2, 0));
    load->info->max_tokens = recipe->max_tokens = loader_agree(load, SETTING_MAX_TOKENS, max_tokens);
    const matrix embedding = bind_tensor(load, table, SHAPE(recipe->vocab_size, dim));
    load_tokenizer(load, recipe, kind);
    return embedding;
}

static int32_t listed_pad_id(const text_recipe *recipe) {
    return recipe->tokenizer ? tokenizer_describe(recipe->tokenizer)->pad_id : -1;
}

/* With no vocabulary the pad id is 1, as in torchtext. A vocabulary that is too large for the model is not
 * its own, but one that is damaged may be, with another pad id. */
static const char *usual_pad_id(const text_recipe *recipe, bool matters) {
    const bool damaged = recipe->unusable && recipe->unusable->status != MMT_ERROR_SETTING;
    return recipe->tokenizer || recipe->mask == MASK_ALL_PADS || (damaged && matters) ? NULL : "1";
}

/* The id that pads, or -1 if nothing tells. An id that is `looked_up` must have an embedding. */
static int32_t find_pad_id(loader *load, const text_recipe *recipe, const char *usual, bool looked_up) {
    if (listed_pad_id(recipe) >= 0)
        loader_offer(load, SETTING_PAD_ID, NAME(load, "%d", listed_pad_id(recipe)), FROM_FILES);
    if (!loader_setting(load, SETTING_PAD_ID, usual))
        return -1;
    const size_t pad_id = setting_size(&load->settings, SETTING_PAD_ID);
    if (looked_up && pad_id >= recipe->vocab_size)
        loader_fail(load, MMT_ERROR_SETTING, "pad_id %zu is outside the model's vocabulary (0 to %zu)",
                    pad_id, recipe->vocab_size - 1);
    return (int32_t)size_min(pad_id, INT32_MAX);
}

void load_padding(loader *load, text_recipe *recipe, bool masked) {
    const bool stated = loader_setting(load, SETTING_PAD_TO, NULL);
    recipe->padding_unknown = !stated && recipe->mask != MASK_ALL_PADS;
    recipe->pad_to = stated ? setting_size(&load->settings, SETTING_PAD_TO) : 0;
    if (recipe->pad_to > recipe->max_tokens)
        loader_fail(load, MMT_ERROR_SETTING, "pad_to is %zu, but the model takes at most %zu ids",
                    recipe->pad_to, recipe->max_tokens);

    const int32_t pad_id = find_pad_id(load, recipe, usual_pad_id(recipe, masked),
                                       recipe->pad_to || recipe->mask == MASK_ALL_PADS);
    if (pad_id < 0 && (masked || recipe->pad_to))
        loader_fail(load, MMT_ERROR_SETTING,
                    "give the setting \"pad_id\", since no vocabulary tells which id pads%s",
                    recipe->tokenizer  ? NAME(load, ": %s has neither <pad> nor [PAD]",
                                              tokenizer_describe(recipe->tokenizer)->source)
                    : recipe->unusable ? NAME(load, ": %s", recipe->unusable->message)
                                       : "");
    recipe->pad_id = pad_id < 0 ? 0 : pad_id;
}

void load_trailing_mask(loader *load, text_recipe *recipe) {
    recipe->mask = loader_flag(load, SETTING_MASK_PADDING, "yes") ? MASK_TRAILING_PADS : MASK_AS_GIVEN;
    recipe->pad_id = recipe->tokenizer ? listed_pad_id(recipe) : 0;
    recipe->end = END_AT_LAST_ID;
}

void load_fixed_length(loader *load, text_recipe *recipe) {
    recipe->fixed_length = true;
    recipe->pad_id = find_pad_id(load, recipe, NULL, true);
    recipe->end_id = recipe->tokenizer ? tokenizer_describe(recipe->tokenizer)->closing_id : -1;
    recipe->end = recipe->end_id >= 0 ? END_AT_END_ID : END_AT_LAST_ID;
}
