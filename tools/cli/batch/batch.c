/* A batch job. A first pass over the manifest counts it; the second runs it a chunk at a time. */
#include "cli/batch/batch.h"

#include "cli/batch/journal.h"
#include "cli/batch/metrics.h"
#include "cli/batch/progress.h"
#include "cli/common/results.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum { ITEMS_A_THREAD = 32, CHUNK_BYTES = 8 << 20 };
enum { FAILED = -1 }; /* any other outcome is the predicted class, or 0 for a vector */

/* What the first pass found. A pipe has none, and may bring anything. */
typedef struct survey {
    size_t total;
    uint32_t checksum;
    bool pictures, texts, captions, ids;
} survey;

typedef struct batch {
    job *work;
    manifest list;
    survey found;
    size_t first, end; /* the items of this shard */
    size_t failed;
    journal log;
    metrics tally;
    progress bar;

    /* One chunk. */
    arena memory;
    size_t capacity;
    item **items;
    mmt_input *inputs;
    mmt_error *errors;
    float *rows;
    int32_t *outcomes;
} batch;

static mmt_status next_alone(batch *run, item **next, mmt_error *error) {
    arena_reset(&run->memory, 0);
    return manifest_next(&run->list, &run->memory, next, error);
}

static mmt_status protect_item(const job *work, const item *entry, mmt_error *error) {
    TRY(replaced_check(&work->replaced, entry->image, error));
    return replaced_check(&work->replaced, entry->caption, error);
}

static mmt_status survey_manifest(batch *run, mmt_error *error) {
    const job *work = run->work;
    survey *found = &run->found;
    if (run->list.piped) {
        *found = (survey){.total = SIZE_MAX, .pictures = true, .texts = true};
        run->end = SIZE_MAX;
        return work->resume || work->shards > 1
                   ? FAIL_USAGE(error, "--shard and --resume need a file or a folder, not a pipe")
                   : MMT_OK;
    }
    for (item *entry;;) {
        TRY(next_alone(run, &entry, error));
        if (!entry)
            break;
        TRY(protect_item(work, entry, error));
        const bool has_text = entry->cells[COLUMN_TEXT].data || entry->cells[COLUMN_TOKENS].data;
        found->pictures |= entry->image != NULL;
        found->ids |= entry->cells[COLUMN_TOKENS].data != NULL;
        *(entry->caption ? &found->captions : &found->texts) |= has_text;
    }
    found->total = run->list.count;
    found->checksum = run->list.checksum;
    if (!found->total)
        return FAIL(error, MMT_ERROR_INPUT, "%s has no items", run->list.name);
    run->first = found->total * work->shard / work->shards;
    run->end = found->total * (work->shard + 1) / work->shards;
    return manifest_rewind(&run->list, error);
}

/* One message for a column that is missing, in place of one for each item. */
static mmt_status check_columns(const batch *run, mmt_error *error) {
    const mmt_info *info = run->work->engine.info;
    const survey *found = &run->found;
    if (info->one_modality || run->list.kind == MANIFEST_JSON)
        return MMT_OK;
    if (info->channels && !found->pictures)
        return FAIL(error, MMT_ERROR_INPUT, "%s has nothing in a column named image, which this model needs",
                    run->list.name);
    if (info->vocab_size && !found->texts && !found->captions)
        return FAIL(error, MMT_ERROR_INPUT, "%s has no %s, which this model needs", run->list.name,
                    run->list.kind == MANIFEST_FOLDER ? ".txt captions" : "column named text or tokens");
    return MMT_OK;
}

/* Likewise where every text is raw, and the model has no vocabulary or lacks a setting to read one. */
static mmt_status check_raw_text(const batch *run, mmt_error *error) {
    const engine *loaded = &run->work->engine;
    const survey *found = &run->found;
    const bool all_raw = !run->list.piped && !found->ids && (found->texts || found->captions);
    if (!all_raw || !loaded->info->vocab_size || loaded->info->one_modality)
        return MMT_OK;
    mmt_input *probe = made_up_inputs(loaded->info, 1, 0);
    probe->text = mmt_text_string("a");
    const mmt_layout *layout;
    mmt_error cause;
    if (mmt_input_layout(loaded->session, loaded->model, probe, &layout, &cause) == MMT_ERROR_SETTING)
        return FAIL(error, MMT_ERROR_SETTING, "%s", cause.message);
    return MMT_OK;
}

/* ---- One chunk ---- */

/* Vectors have no classes to compare it with, and nor has a match score. */
static const char *label_of(const batch *run, const item *entry) {
    const byte_span label = entry->cells[COLUMN_LABEL];
    return run->tally.classes > 1 && label.size ? (const char *)label.data : NULL;
}

static mmt_status make_input(batch *run, const item *entry, mmt_input *input, mmt_error *error) {
    const job *work = run->work;
    size_t class;
    if (entry->problem)
        return FAIL(error, MMT_ERROR_FORMAT, "%s", entry->problem);
    if (label_of(run, entry))
        TRY(metrics_find_class(&run->tally, label_of(run, entry), &class, error));
    TRY(item_input(entry, work->engine.info, work->zero_shot, &run->memory, input, error));
    input->text.truncate = work->truncate;
    return MMT_OK;
}

static void count_outcome(batch *run, const item *entry, int32_t outcome) {
    const char *label = label_of(run, entry);
    size_t truth;
    run->failed += outcome == FAILED;
    if (label && outcome >= 0 && (size_t)outcome < run->tally.classes &&
        metrics_find_class(&run->tally, label, &truth, NULL) == MMT_OK)
        metrics_add(&run->tally, truth, (size_t)outcome);
    else if (label)
        run->tally.failed++;
}

/* A pipe's writer may be waiting for an answer, so a chunk takes only the lines that have arrived. */
static mmt_status read_chunk(batch *run, size_t *count, mmt_error *error) {
    arena_reset(&run->memory, 0);
    for (*count = 0; *count < run->capacity && run->list.count < run->end && run->memory.used < CHUNK_BYTES;
         ++*count) {
        if (*count && manifest_would_wait(&run->list))
            break;
        item *entry;
        TRY(manifest_next(&run->list, &run->memory, &entry, error));
        if (!entry)
            break;
        if (run->list.piped)
            TRY(protect_item(run->work, entry, error));
        mmt_error cause;
        run->items[*count] = entry;
        run->inputs[*count] = (mmt_input){0}; /* which the library refuses at once */
        if (make_input(run, entry, &run->inputs[*count], &cause) != MMT_OK)
            entry->problem = must(arena_printf(&run->memory, "%s", cause.message));
    }
    return MMT_OK;
}

static const char *report_failure(batch *run, const item *entry, const char *cause) {
    progress_clear(&run->bar);
    if (!entry->line) {
        note("%s: %s", entry->id, cause);
        return cause;
    }
    note("%s:%zu: %s", run->list.name, entry->line, cause);
    return must(arena_printf(&run->memory, "line %zu: %s", entry->line, cause));
}

static mmt_status run_chunk(batch *run, size_t count, mmt_error *error) {
    const job *work = run->work;
    output *files = run->log.files;
    (work->predict ? mmt_predict : mmt_embed)(work->engine.session, work->engine.model, run->inputs, count,
                                              run->rows, count * work->width,
                                              run->errors); /* each item has its own error */
    if (work->normalize)
        mmt_normalize(run->rows, count, work->width);
    for (size_t i = 0; i < count; i++) {
        const item *entry = run->items[i];
        const float *row = run->rows + i * work->width;
        const char *failure = NULL;
        if (run->errors[i].status != MMT_OK)
            failure = report_failure(run, entry,
                                     entry->problem ? entry->problem
                                                    : with_flags(run->errors[i].message, &run->memory));
        run->outcomes[i] = failure ? FAILED : work->predict ? (int32_t)best_class(row, work->width) : 0;
        count_outcome(run, entry, run->outcomes[i]);
        put_result(&files[BATCH_RESULTS].pending, work, entry, row, failure);
        if (files[BATCH_STATUSES].name)
            put_row_status(&files[BATCH_STATUSES].pending, work, entry, failure);
    }
    return journal_write(&run->log, run->outcomes, count, error);
}

/* ---- The whole job ---- */

static job_signature sign(const batch *run) {
    const job *work = run->work;
    const mmt_info *info = work->engine.info;
    char base[PATH_MAX] = ""; /* the same paths from another folder are other pictures */
    const uLong place = realpath(*run->list.base ? run->list.base : ".", base)
                            ? crc32_z(0, (const Bytef *)base, strlen(base))
                            : 0;
    job_signature signature = {0};
    snprintf(signature.version, sizeof signature.version, "libmmt %s", mmt_version());
    snprintf(signature.model, sizeof signature.model, "%016" PRIx64, info->fingerprint);
    snprintf(signature.manifest, sizeof signature.manifest, "%08" PRIx32 " %08lx", run->found.checksum,
             place);
    snprintf(signature.options, sizeof signature.options,
             "%s %s predict=%d format=%d normalize=%d truncate=%d top=%zu shard=%zu/%zu", info->precision,
             info->backend, work->predict, (int)work->format, work->normalize, work->truncate, work->top,
             work->shard, work->shards);
    return signature;
}

/* Passes over items, up to but not including number `end`. With `outcomes`, they count as done. */
static mmt_status pass_over(batch *run, size_t end, const int32_t *outcomes, mmt_error *error) {
    for (item *entry; run->list.count < end;) {
        TRY(next_alone(run, &entry, error));
        if (!entry)
            break;
        if (outcomes)
            count_outcome(run, entry, *outcomes++);
    }
    return MMT_OK;
}

static mmt_status catch_up(batch *run, mmt_error *error) {
    TRY(pass_over(run, run->first, NULL, error));
    for (size_t count; (count = journal_replay(&run->log, run->outcomes));)
        TRY(pass_over(run, run->list.count + count, run->outcomes, error));
    if (run->list.count > run->first)
        note("resuming after %zu of %zu items", run->list.count - run->first, run->end - run->first);
    return journal_continue(&run->log, error);
}

static void put_header(batch *run, size_t rows) {
    if (run->work->format == FORMAT_NPY)
        put_npy_header(&run->log.files[BATCH_RESULTS].pending, (size_t[]){rows, run->work->width}, 2);
}

static mmt_status run_items(batch *run, mmt_error *error) {
    const job *work = run->work;
    run->capacity = size_min(ITEMS_A_THREAD * mmt_session_threads(work->engine.session), MOST_CHUNK_ITEMS);
    run->items = LASTING(item *, run->capacity);
    run->inputs = LASTING(mmt_input, run->capacity);
    run->errors = LASTING(mmt_error, run->capacity);
    run->rows = LASTING(float, run->capacity * work->width);
    run->outcomes = LASTING(int32_t, MOST_CHUNK_ITEMS);
    TRY(catch_up(run, error));
    if (run->list.count == run->first)
        put_header(run, run->end - run->first);

    const bool rows_on_screen = isatty(run->log.files[BATCH_RESULTS].descriptor);
    run->bar = progress_start(run->list.count - run->first, run->end - run->first,
                              !run->list.piped && !rows_on_screen);
    for (size_t count;;) {
        TRY(read_chunk(run, &count, error));
        if (!count)
            return MMT_OK;
        TRY(run_chunk(run, count, error));
        progress_update(&run->bar, run->list.count - run->first);
    }
}

static mmt_status seal(batch *run, mmt_error *error) {
    output *results = &run->log.files[BATCH_RESULTS];
    if (!run->list.piped) {
        TRY(pass_over(run, run->found.total, NULL, error));
        if (run->list.count != run->found.total || run->list.checksum != run->found.checksum)
            return FAIL(error, MMT_ERROR_INPUT, "%s changed while the job was running", run->list.name);
    } else if (run->work->format == FORMAT_NPY) { /* only now is the number of rows known */
        run->end = run->list.count;
        results->pending.size = 0;
        put_header(run, run->end);
        if (lseek(results->descriptor, 0, SEEK_SET) != 0)
            return file_error(results->name, error);
    }
    return journal_commit(&run->log, error);
}

/* The table goes to stdout where that has room for text, and otherwise to stderr. */
static void print_metrics(const batch *run) {
    const job *work = run->work;
    const bool json = work->format == FORMAT_JSON && (!work->output || work->format_given);
    const bool binary = work->format == FORMAT_NPY && output_is_direct(work->output);
    buffer report = {0};
    if (json) {
        put_metrics_json(&report, &run->tally);
        fwrite(report.data, 1, report.size, stdout);
        fflush(stdout);
        report.size = 0;
    }
    put_text(&report, output_is_direct(work->output) ? "\n" : "");
    put_metrics_text(&report, &run->tally);
    fwrite(report.data, 1, report.size, json || binary ? stderr : stdout);
    buffer_free(&report);
}

static mmt_status run_job(batch *run, mmt_error *error) {
    job *work = run->work;
    TRY(manifest_open(&run->list, work->manifest, error));
    const bool to_file = !output_is_direct(work->output), resumable = to_file && !run->list.piped;
    const char *statuses =
        to_file && work->format == FORMAT_NPY ? LASTING_TEXT("%s.jsonl", work->output) : NULL;
    if (!to_file && (work->resume || (run->list.piped && work->format == FORMAT_NPY)))
        return FAIL_USAGE(error, "%s needs -o FILE", work->resume ? "--resume" : "npy from a pipe");
    replaced_add(&work->replaced, work->output);
    replaced_add(&work->replaced, statuses);
    TRY(replaced_check(&work->replaced, strcmp(work->manifest, "-") == 0 ? "/dev/stdin" : work->manifest,
                       error));
    TRY(survey_manifest(run, error));

    work->request.load.fingerprint = resumable || statuses;
    TRY(job_load(work, run->found.pictures, run->found.texts, error));
    TRY(check_columns(run, error));
    TRY(check_raw_text(run, error));
    if (work->predict)
        run->tally = metrics_start(work->engine.info);
    const job_signature signature = sign(run);
    TRY(journal_open(&run->log, work->output, statuses, resumable ? &signature : NULL, work->resume, error));
    TRY(run_items(run, error));
    const size_t done = run->list.count - run->first;
    TRY(seal(run, error));
    progress_clear(&run->bar);
    if (run->tally.items)
        print_metrics(run);
    if (run->failed)
        note("%zu of %zu items failed", run->failed, done);
    return MMT_OK;
}

mmt_status run_batch(job *work, mmt_error *error) {
    batch run = {.work = work};
    const mmt_status status = run_job(&run, error);
    progress_clear(&run.bar);
    journal_close(&run.log);
    manifest_close(&run.list);
    arena_free(&run.memory);
    work->some_failed = run.failed;
    return status;
}
