/* bert: a sentence encoder on transformers' BERT. The vector is that of SentenceTransformer.encode. */
#include "models/model.h"

typedef struct bert_weights {
    matrix token_table; /* [vocab_size, dim] */
    matrix positions;   /* [max_tokens or more, dim] */
    matrix segments;    /* [2, dim]; all text is of the first */
    norm_layer norm;
    encoder encoder;
} bert_weights;

static void forward(workspace *work, const mmt_model *model, const sample *samples, const encoder_pass *pass,
                    matrix vectors) {
    const bert_weights *w = model->weights;
    for (size_t i = 0; i < pass->count; i++) {
        const matrix x = pass->sequences[i].rows;
        look_up(work, w->token_table, samples[i].text.values, x, EPILOGUE_STORE);
        add_to_rows(work, w->segments, 0, x);
        apply(work, matrix_rows(w->positions, 0, x.rows), x, EPILOGUE_ADD);
    }
    layer_norm(work, &w->norm, pass->x, pass->x);
    encode(work, &w->encoder, pass, vectors);
}

static mmt_status arrange(const mmt_model *model, sample *input, mmt_error *error) {
    const bert_weights *w = model->weights;
    if (w->encoder.form.pooling == POOL_MEAN)
        input->layout.pooled = SIZE_MAX;
    return input->text.count ? MMT_OK
                             : FAIL(error, MMT_ERROR_INPUT, "bert needs at least one id that is not padding");
}

static const encoder_names names = {
    .blocks = "encoder.layer.",
    .norm1 = "attention.output.LayerNorm.",
    .norm2 = "output.LayerNorm.",
    .qkv = {"attention.self.query.", "attention.self.key.", "attention.self.value."},
    .out = "attention.output.dense.",
    .up = "intermediate.dense.",
    .down = "output.dense.",
    .eps = "1e-12",
    .activation = "gelu",
};

/* A sentence encoder often takes fewer tokens than it has positions for. */
static size_t load_max_tokens(loader *load, size_t positions) {
    settings *all = &load->settings;
    const size_t stated = all->value[SETTING_MAX_TOKENS] ? setting_size(all, SETTING_MAX_TOKENS) : SIZE_MAX;
    if (stated > positions && !setting_is_callers(all, SETTING_MAX_TOKENS))
        all->value[SETTING_MAX_TOKENS] = NULL;
    return size_min(stated, positions);
}

static void load_bert(loader *load, mmt_model *model) {
    bert_weights *w = model->weights;
    const size_t dim = model->info.dim = tensor_size(load, "embeddings.word_embeddings.weight", 2, 1);
    const size_t positions = tensor_size(load, "embeddings.position_embeddings.weight", 2, 0);
    const size_t segments = tensor_size(load, "embeddings.token_type_embeddings.weight", 2, 0);
    if (segments == 1 && !load->settings.value[SETTING_VOCAB_SIZE])
        loader_fail(
            load, MMT_ERROR_UNSUPPORTED,
            "with one token type this may be RoBERTa, whose positions differ; give the model's folder");
    w->token_table = load_texts(load, &model->text, "embeddings.word_embeddings.weight", dim,
                                load_max_tokens(load, positions), NULL);
    w->positions = bind_tensor(load, "embeddings.position_embeddings.weight", SHAPE(positions, dim));
    w->segments = bind_tensor(load, "embeddings.token_type_embeddings.weight", SHAPE(segments, dim));
    load_trailing_mask(load, &model->text);
    model->texts_together = MAX_TOGETHER;

    loader_require(load, SETTING_POOLING, NULL,
                   "how a sentence is pooled, and there is no modules.json that does");
    w->encoder.form = (encoder_form){NORM_AFTER, FINAL_NORM_NONE, .pooling = load_pooling(load, NULL)};
    load_encoder(load, &w->encoder, &names, dim, TOWER_FIRST);
    w->norm = bind_norm(load, "embeddings.LayerNorm.", dim, w->encoder.norm.eps);
    loader_skip(load, "embeddings.position_ids", ROLE_ASIDE);
    loader_skip(load, "pooler.dense.", ROLE_PARAMETER);

    loader_leave(load, "bert.");
    load_outputs(load, &model->outputs, NULL);
    loader_skip(load, "cls.", ROLE_ASIDE); /* the heads of pretraining */
}

static const config_key keys[] = {ENCODER_KEYS("12", "1e-12", "gelu"),
                                  {"vocab_size", .id = SETTING_VOCAB_SIZE},
                                  {"is_decoder", .only = "false"},
                                  {0}};

static const tokenizer_class tokenizers[] = {
    {"BertTokenizer", .kind = TOKENIZER_WORDPIECE}, {"XLMRobertaTokenizer", .kind = TOKENIZER_UNIGRAM}, {0}};

#define USE_BERT                                                                                             \
    " is not supported; use an encoder whose model_type is bert, such as "                                   \
    "sentence-transformers/all-MiniLM-L6-v2"

static const relative relatives[] = {
    {"MPNet" USE_BERT, "mpnet", {"encoder.relative_attention_bias.weight"}},
    {"DistilBERT" USE_BERT, "distilbert", {"transformer.layer.0.attention.q_lin.weight"}},
    {"RoBERTa" USE_BERT, .model_type = "roberta"},
    {"XLM-RoBERTa" USE_BERT, .model_type = "xlm-roberta"},
    {0},
};

const family bert_family = {
    .signature = {"bert", (const char *const[]){"embeddings.word_embeddings.weight", NULL},
                  (const char *const[]){"embeddings.", "encoder.", NULL}, NULL},
    .configs = (const config_type[]){{"bert", {{.keys = keys}}}, {0}},
    .tokenizers = tokenizers,
    .relatives = relatives,
    .weights_size = sizeof(bert_weights),
    .load = load_bert,
    .arrange = arrange,
    .forward = forward,
};
