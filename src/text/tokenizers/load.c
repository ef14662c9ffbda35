/* Finds a tokenizer's files and loads it from them. */
#include "base/hash.h"
#include "text/json_table.h"
#include "text/tokenizers/bpe.h"
#include "text/tokenizers/description.h"
#include "text/tokenizers/pieces.h"

typedef struct loader {
    const tokenizer_options *options;
    arena *memory, scratch;
    const char *path, *home; /* of the vocabulary, and its folder */
    text_file file;
    json_outline outline;
    description files;
    tokenizer *splitter;
    mmt_error *error;
} loader;

/* *path is NULL if `folder` has no such file. */
static mmt_status find_file(loader *l, const char *folder, const char *name, const char **path) {
    const char *candidate = arena_printf(&l->scratch, "%s/%s", folder, name);
    if (!candidate)
        return FAIL_MEMORY(l->error);
    *path = file_exists(candidate) ? candidate : NULL;
    return MMT_OK;
}

/* In the order that transformers prefers them. */
static mmt_status find_vocabulary(loader *l) {
    static const char *const NAMES[] = {"tokenizer.json", "vocab.txt", "vocab.json"};
    const char *given = l->options->vocabulary;
    if (given && !file_is_folder(given)) {
        l->path = given;
        l->home = path_folder(given, &l->scratch);
        return l->home ? MMT_OK : FAIL_MEMORY(l->error);
    }
    l->home = given ? given : l->options->folder;
    for (size_t i = 0; l->home && !l->path && i < COUNT_OF(NAMES); i++)
        TRY(find_file(l, l->home, NAMES[i], &l->path));
    return MMT_OK;
}

static mmt_status read_object(const char *folder, const char *name, json_t **root, mmt_error *error) {
    TRY(json_read_optional(folder, name, root, error));
    if (*root && !json_is_object(*root))
        return FAIL(error, MMT_ERROR_FORMAT, "%s/%s: not a JSON object", folder, name);
    return MMT_OK;
}

/* The config beside the vocabulary, or else the model's. It makes the two older files void if it lists the
 * added tokens itself. */
static mmt_status read_description(loader *l) {
    description *files = &l->files;
    TRY(read_object(l->home, "tokenizer_config.json", &files->config, l->error));
    if (!files->config && l->options->vocabulary)
        TRY(read_object(l->options->folder, "tokenizer_config.json", &files->config, l->error));
    if (json_at(files->config, "added_tokens_decoder"))
        return MMT_OK;
    TRY(read_object(l->home, "special_tokens_map.json", &files->special_map, l->error));
    return read_object(l->home, "added_tokens.json", &files->added, l->error);
}

/* SentencePiece's own file goes before a tokenizer.json. It is many times quicker to read, and for one class
 * the two even differ. It does not list the added tokens, though. */
static mmt_status prefer_model_file(loader *l, int kind) {
    const char *found = NULL, *given = l->options->vocabulary;
    if ((kind != TOKENIZER_BARE_UNIGRAM && kind != TOKENIZER_PIECE_BPE) || (given && !file_is_folder(given)))
        return MMT_OK;
    TRY(find_file(l, l->home, kind == TOKENIZER_PIECE_BPE ? "tokenizer.model" : "spiece.model", &found));
    if (found &&
        (!l->path || kind == TOKENIZER_BARE_UNIGRAM || json_at(l->files.config, "added_tokens_decoder")))
        l->path = found;
    return MMT_OK;
}

static mmt_status read_vocabulary(loader *l) {
    byte_span text = l->file.text;
    if (l->files.pipeline) {
        text = l->outline.vocab;
        if (!text.size || !json_at(l->files.pipeline, "model.vocab"))
            return FAIL(l->error, MMT_ERROR_FORMAT,
                        "%s: neither a table from token to id nor a tokenizer.json with model.vocab",
                        l->path);
    }
    if (l->splitter->info.kind == TOKENIZER_UNIGRAM)
        return pieces_read_json(&l->file, text, l->files.pipeline, l->files.rows, l->splitter, l->memory,
                                &l->scratch, l->error);
    return vocabulary_read(&l->file, text, l->files.rows, l->memory, &l->scratch, &l->splitter->vocab,
                           l->error);
}

static mmt_status read_merges(loader *l) {
    if (l->outline.merges.size)
        return bpe_load(l->splitter, &l->file, l->outline.merges, true, l->memory, &l->scratch, l->error);
    const char *path;
    text_file file;
    TRY(find_file(l, l->home, "merges.txt", &path));
    if (!path)
        return FAIL(l->error, MMT_ERROR_FILE, "%s: BPE needs a merges.txt beside it", l->path);
    TRY(text_file_read(path, &l->scratch, &file, l->error));
    return bpe_load(l->splitter, &file, file.text, false, l->memory, &l->scratch, l->error);
}

/* No word could ever be such a token, so the file is something else than it seems. */
static mmt_status check_single_words(const loader *l) {
    const vocabulary *vocab = &l->splitter->vocab;
    for (size_t id = 0; id < vocab->count; id++)
        if (vocab->tokens[id].data && strpbrk((const char *)vocab->tokens[id].data, " \t") &&
            span_trim(vocab->tokens[id]).size)
            return FAIL(l->error, MMT_ERROR_FORMAT,
                        "%s: token %zu, \"%.60s\", is several words; titles, columns and n-grams are not "
                        "supported in a vocabulary",
                        l->path, id, (const char *)vocab->tokens[id].data);
    return MMT_OK;
}

static uint32_t fingerprint(const tokenizer *splitter) {
    const uint64_t parts[] = {
        (uint64_t)splitter->info.kind,       splitter->info.lowercase,       splitter->strip_accents,
        splitter->split_ideographs,          (uint64_t)splitter->unknown_id, (uint64_t)splitter->opening_id,
        (uint64_t)splitter->info.closing_id, splitter->vocab.ids.digest,     splitter->added_raw.ids.digest,
        splitter->added_normal.ids.digest,   splitter->bpe.ranks.digest};
    const piece_model *pieces = &splitter->pieces;
    uint64_t seed = 0;
    if (pieces->scores) {
        seed = hash_add(pieces->byte_fallback, pieces->scores, pieces->count * sizeof *pieces->scores);
        seed = hash_add(seed, pieces->map.units.data, pieces->map.units.size + pieces->map.replacements.size);
    }
    return (uint32_t)hash_bytes((byte_span){(const uint8_t *)parts, sizeof parts}, seed);
}

static mmt_status read_model_file(loader *l) {
    enum { MAX_MODEL_BYTES = 64 << 20 };
    tokenizer *splitter = l->splitter;
    byte_span content;
    TRY(file_read(l->path, MAX_MODEL_BYTES, &l->scratch, &content, l->error));
    TRY(error_at(l->error, description_apply(&l->files, l->options->lowercase, splitter, l->error), l->home));
    TRY(error_at(l->error,
                 pieces_read_model(content, l->files.rows, splitter, l->memory, &l->scratch, l->error),
                 l->path));
    return error_at(l->error, special_tokens_load(&l->files, splitter, l->memory, &l->scratch, l->error),
                    l->path);
}

static mmt_status read_tokenizer(loader *l) {
    tokenizer *splitter = l->splitter;
    TRY(text_file_read(l->path, &l->scratch, &l->file, l->error));
    const json_layout layout = json_layout_of(l->file.text);
    const char *extension = strrchr(l->path, '.');
    if (layout == NOT_JSON && extension && strcmp(extension, ".json") == 0)
        return FAIL(l->error, MMT_ERROR_FORMAT, "%s: does not start as a JSON object or list of tokens",
                    l->path);
    if (layout == JSON_TOKENIZER)
        TRY(json_read_outline(&l->file, &l->scratch, &l->outline, l->error));
    l->files.pipeline = l->outline.root;
    if (splitter->info.kind < 0 || l->options->kind_assumed)
        TRY(error_at(l->error, description_kind(&l->files, &splitter->info.kind, l->error), l->home));
    const bool described = splitter->info.kind > TOKENIZER_BASIC_ENGLISH;
    if (splitter->info.kind == TOKENIZER_BARE_UNIGRAM)
        return FAIL(l->error, MMT_ERROR_FILE, "%s: this tokenizer needs its spiece.model", l->home);
    if (described && (!l->files.pipeline || l->outline.vocab.size))
        TRY(error_at(l->error, description_apply(&l->files, l->options->lowercase, splitter, l->error),
                     l->home));
    TRY(read_vocabulary(l));
    if (!described) {
        splitter->unknown_id = table_get(&splitter->vocab.ids, span_of("<unk>"));
        return splitter->info.kind == TOKENIZER_BASIC_ENGLISH ? check_single_words(l) : MMT_OK;
    }
    TRY(error_at(l->error, special_tokens_load(&l->files, splitter, l->memory, &l->scratch, l->error),
                 l->path));
    if (splitter->info.kind == TOKENIZER_PIECE_BPE)
        TRY(error_at(l->error, pieces_find_bytes(splitter, l->error), l->path));
    return splitter->info.kind == TOKENIZER_BYTE_BPE || splitter->info.kind == TOKENIZER_PIECE_BPE
               ? read_merges(l)
               : MMT_OK;
}

static int32_t find_pad_id(const tokenizer *splitter) {
    static const char *const NAMES[] = {"<pad>", "[PAD]"};
    int32_t id = -1;
    for (size_t i = 0; id < 0 && i < COUNT_OF(NAMES); i++) {
        id = table_get(&splitter->vocab.ids, span_of(NAMES[i]));
        if (id < 0 && splitter->added_raw.longest)
            id = table_get(&splitter->added_raw.ids, span_of(NAMES[i]));
    }
    return id;
}

static mmt_status load(loader *l) {
    TRY(find_vocabulary(l));
    int kind = l->options->kind;
    if (l->home && kind != TOKENIZER_BASIC_ENGLISH) {
        const mmt_status status = read_description(l);
        TRY(l->path || status == MMT_ERROR_RESOURCES ? status
                                                     : MMT_OK); /* with no vocabulary it may be another's */
        if (description_class(&l->files) && (kind < 0 || l->options->kind_assumed))
            kind = (int)description_class(&l->files)->kind;
        TRY(prefer_model_file(l, kind));
    }
    if (!l->path && l->options->vocabulary)
        return FAIL(l->error, MMT_ERROR_FILE, "%s: holds no tokenizer.json, vocab.txt or vocab.json",
                    l->home);
    if (!l->path)
        return MMT_OK;
    const char *path = arena_string(l->memory, l->path, strlen(l->path));
    l->splitter = ARENA_NEW(l->memory, tokenizer, 1);
    if (!path || !l->splitter)
        return FAIL_MEMORY(l->error);
    *l->splitter =
        (tokenizer){.info = {.source = path, .kind = kind, .lowercase = true, .closing_id = -1, .pad_id = -1},
                    .opening_id = -1};
    const bool model_file =
        ends_with(l->path, ".model") && (kind == TOKENIZER_BARE_UNIGRAM || kind == TOKENIZER_PIECE_BPE);
    TRY(model_file ? read_model_file(l) : read_tokenizer(l));
    if (l->splitter->info.pad_id < 0)
        l->splitter->info.pad_id = find_pad_id(l->splitter);
    const tokenizer_steps *steps = l->splitter->info.kind < 0 ? NULL : tokenizer_steps_of(l->splitter);
    if (steps && steps->prepare && !steps->prepare(l->splitter, l->memory))
        return FAIL_MEMORY(l->error);
    l->splitter->info.fingerprint = fingerprint(l->splitter);
    return MMT_OK;
}

mmt_status tokenizer_load(const tokenizer_options *options, arena *memory, const tokenizer **loaded,
                          mmt_error *error) {
    loader l = {.options = options,
                .memory = memory,
                .files = {.rows = options->vocab_size, .classes = options->classes},
                .error = error};
    const mmt_status status = load(&l);
    *loaded = status == MMT_OK ? l.splitter : NULL;
    json_decref(l.files.pipeline);
    json_decref(l.files.config);
    json_decref(l.files.special_map);
    json_decref(l.files.added);
    arena_free(&l.scratch);
    return status;
}

const tokenizer_info *tokenizer_describe(const tokenizer *splitter) {
    return &splitter->info;
}

const char *tokenizer_token(const tokenizer *splitter, int32_t id) {
    return splitter && id >= 0 && (size_t)id < splitter->vocab.count
               ? (const char *)splitter->vocab.tokens[id].data
               : NULL;
}
