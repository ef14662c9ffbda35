#include "cli/common/job.h"

#include "base/file.h"
#include "cli/common/paths.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static mmt_status choose_format(job *work, const char *name, mmt_error *error) {
    static const char *const names[] = {"text", "json", "npy"};
    static const char *const extensions[] = {".txt", ".json .jsonl .ndjson", ".npy"};
    work->format_given = name != NULL;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        work->format = (result_format)i;
        if (name ? strcasecmp(name, names[i]) == 0
                 : work->output && has_extension(work->output, extensions[i]))
            return MMT_OK;
    }
    if (name)
        return FAIL_USAGE(error, "--format takes text, json or npy, not \"%s\"", name);
    if (work->output && has_extension(work->output, ".csv .tsv .npz .parquet .pt .safetensors"))
        return FAIL_USAGE(error, "%s: results are written as .txt, .jsonl or .npy (or give --format)",
                          work->output);
    work->format = work->manifest ? FORMAT_JSON : FORMAT_TEXT;
    return MMT_OK;
}

static mmt_status choose_shard(job *work, const char *shard, mmt_error *error) {
    char *slash = NULL, *end = NULL;
    work->shard = strtoull(shard, &slash, 10);
    if (isdigit((unsigned char)shard[0]) && *slash == '/' && isdigit((unsigned char)slash[1]))
        work->shards = strtoull(slash + 1, &end, 10);
    if (!end || *end || work->shard >= work->shards || work->shards > INT32_MAX)
        return FAIL_USAGE(error, "--shard takes K/N with K from 0 to N - 1, such as 0/4, not \"%s\"", shard);
    return MMT_OK;
}

static mmt_status check_usage(const job *work, bool sharded, mmt_error *error) {
    const bool pair = work->image || work->token_file || work->text;
    if (pair == (work->manifest != NULL))
        return FAIL_USAGE(error, "give either one input (-i, -t, --text) or --batch MANIFEST (see --help)");
    if (work->token_file && work->text)
        return FAIL_USAGE(error, "give either -t or --text");
    if (pair && (sharded || work->resume || work->columns))
        return FAIL_USAGE(error, "--columns, --shard and --resume need --batch");
    if (work->attention && !pair)
        return FAIL_USAGE(error, "--attention is for one input, not for --batch");
    if (work->attention && !has_extension(work->attention, ".png .svg .npy"))
        return FAIL_USAGE(error, "--attention writes .png, .svg or .npy, not \"%s\"", work->attention);
    if (work->attention && work->output && strcmp(work->attention, work->output) == 0)
        return FAIL_USAGE(error, "--attention and -o name the same file");
    if (work->per_head && !(work->attention && has_extension(work->attention, ".npy")))
        return FAIL_USAGE(error, "--per-head needs --attention FILE.npy");
    if (work->block != -1 && !work->attention)
        return FAIL_USAGE(error, "--block needs --attention");
    if (work->predict && work->top == 0)
        return FAIL_USAGE(error, "--top must be at least 1");
    if (work->output && !work->output[0])
        return FAIL_USAGE(error, "-o needs a file name");
    return MMT_OK;
}

static mmt_status protect_model_files(const job *work, mmt_error *error) {
    static const char *const companions[] = {"model.safetensors",
                                             "pytorch_model.bin",
                                             "config.json",
                                             "preprocessor_config.json",
                                             "tokenizer.json",
                                             "tokenizer_config.json",
                                             "vocab.txt",
                                             "vocab.json",
                                             "merges.txt",
                                             "spiece.model",
                                             "tokenizer.model",
                                             "modules.json",
                                             "sentence_bert_config.json",
                                             "config_sentence_transformers.json",
                                             "1_Pooling/config.json",
                                             "special_tokens_map.json",
                                             "added_tokens.json",
                                             "processor_config.json",
                                             "model.safetensors.index.json",
                                             "pytorch_model.bin.index.json"};
    const mmt_load_options *load = &work->request.load;
    for (size_t i = 0; i < load->setting_count; i++)
        if (strcmp(load->settings[i].name, "vocabulary") == 0 || strstr(load->settings[i].name, "_file"))
            TRY(replaced_check(&work->replaced, load->settings[i].value, error));
    const char *path = work->request.path;
    if (!path || !work->replaced.count)
        return MMT_OK;
    const char *folder = file_is_folder(path) ? LASTING_TEXT("%s/", path) : folder_of(path);
    for (size_t i = 0; i < COUNT_OF(companions); i++)
        TRY(replaced_check(&work->replaced, LASTING_TEXT("%s%s", folder, companions[i]), error));
    return replaced_check(&work->replaced, path, error);
}

mmt_status job_load(job *work, bool pictures, bool texts, mmt_error *error) {
    TRY(protect_model_files(work, error));
    if (pictures != texts)
        work->request.load.towers = pictures ? MMT_TOWERS_IMAGE : MMT_TOWERS_TEXT;
    TRY(engine_open(&work->engine, &work->request, error));
    work->width = work->predict ? work->engine.info->classes : work->engine.info->dim;
    if (work->width)
        return MMT_OK;
    float logit; /* the library knows why this model has no classes */
    return mmt_predict(work->engine.session, work->engine.model, &(mmt_input){0}, 1, &logit, 1, error);
}

mmt_status job_parse(job *work, const command *program, int argc, char **argv, mmt_error *error) {
    const char *format = NULL, *shard = NULL;
    const option common[] = {
        {"image", "IMAGE", "an image, or a .npy of preprocessed pixels; - is stdin", 'i',
         .text = &work->image},
        {"tokens", "FILE", "a file of token ids; - is stdin", 't', .text = &work->token_file},
        {"text", "STRING", "raw text, for the model's own tokenizer", .text = &work->text},
        {"truncate", NULL, "cut a text that is too long", .flag = &work->truncate},
        {"batch", "MANIFEST", "CSV, TSV, JSON Lines or a folder of images; - is JSON Lines on stdin",
         .text = &work->manifest},
        {"columns", "image=NAME,...",
         "the manifest's names for image, text, tokens, attention_mask, id or label", .text = &work->columns},
        {"shard", "K/N", "take part K of N of the batch, counting from 0", .text = &shard},
        {"resume", NULL, "compute only the rows that the finished output lacks", .flag = &work->resume},
        {"output", "FILE", "write there; .txt, .jsonl or .npy sets the format", 'o', .text = &work->output},
        {"format", "NAME", "text (default), json (default for a batch) or npy", .text = &format},
        {"attention", "FILE", "save attention: .png heat map, .svg token map or .npy weights",
         .text = &work->attention},
        {"block", "N", "whose attention, counting from 0 (default: the last)", .integer = &work->block},
        {"per-head", NULL, "keep the heads apart in the .npy", .flag = &work->per_head},
    };
    command whole = *program;
    whole.option_count += COUNT_OF(common);
    option *options = memcpy(LASTING(option, whole.option_count), common, sizeof common);
    memcpy(options + COUNT_OF(common), program->options, program->option_count * sizeof *options);
    whole.options = options;
    work->block = -1;
    command_parse(&whole, argc, argv, &work->request);

    if (work->output && strcmp(work->output, "-") == 0)
        work->output = NULL;
    TRY(check_usage(work, shard != NULL, error));
    TRY(choose_shard(work, shard ? shard : "0/1", error));
    return choose_format(work, format, error);
}

int job_finish(job *work, mmt_status status, const mmt_error *error) {
    const size_t cut = mmt_session_texts_cut(work->engine.session);
    if (cut && status == MMT_OK)
        note("--truncate cut %zu text%s", cut, cut > 1 ? "s" : "");
    engine_close(&work->engine);
    const int exit_status = finish(status, error);
    return exit_status == EXIT_SUCCESS && work->some_failed ? EXIT_SOME_FAILED : exit_status;
}
