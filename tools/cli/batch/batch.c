/* A batch job. A first pass over the manifest counts it. The second takes it a chunk at a time, finds the
 * rows that are stored, computes the others, and writes all of them in order. */
#include "cli/batch/batch.h"

#include "cli/batch/metrics_report.h"
#include "cli/batch/progress.h"
#include "cli/batch/store.h"
#include "cli/batch/survey.h"
#include "cli/common/results.h"
#include "cli/common/values.h"

enum { ITEMS_A_THREAD = 32, CHUNK_BYTES = 8 << 20 };
enum { STATUSES, KEYS, RESULTS, FILES }; /* in the order that they take their names */

/* An item of the present chunk. */
typedef struct task {
    item *entry;
    row_record record;
    const char *stored; /* its row's body; NULL if it has to be computed */
    size_t slot;        /* then, its place among the inputs */
} task;

typedef struct batch {
    job *work;
    manifest list;
    survey found;
    size_t first, end; /* the items of this shard */
    size_t kept, failed;
    output files[FILES];
    bool spared; /* the job is done, but the earlier output stays */
    tower_use use;
    row_key key;
    row_store store;
    metrics tally;
    progress bar;

    /* One chunk. */
    arena memory;
    size_t capacity, task_count, input_count;
    task *tasks;
    mmt_input *inputs;
    mmt_error *errors;
    float *rows;
} batch;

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
    TRY(item_input(entry, work->engine.info, run->use, &run->memory, input, error));
    input->text.truncate = work->truncate;
    return MMT_OK;
}

static mmt_status add_task(batch *run, item *entry, mmt_error *error) {
    task *added = &run->tasks[run->task_count++];
    *added = (task){.entry = entry, .record.key = run->key};
    if (run->files[KEYS].name)
        TRY(item_key(run->work, entry, &added->record.key, error));
    if (!entry->problem && store_find(&run->store, &added->record, &run->memory, &added->stored)) {
        run->kept++;
        return MMT_OK;
    }
    mmt_input input = {0}; /* which the library refuses at once */
    mmt_error cause;
    item_read_caption(entry, &run->memory);
    if (make_input(run, entry, &input, &cause) != MMT_OK)
        entry->problem = must(arena_printf(&run->memory, "%s", cause.message));
    run->inputs[added->slot = run->input_count++] = input;
    return MMT_OK;
}

/* A pipe's writer may be waiting for an answer, so a chunk takes only the lines that have arrived. */
static mmt_status read_chunk(batch *run, mmt_error *error) {
    arena_reset(&run->memory, 0);
    run->task_count = run->input_count = 0;
    while (run->task_count < run->capacity && run->list.count < run->end && run->memory.used < CHUNK_BYTES &&
           !(run->task_count && manifest_would_wait(&run->list))) {
        item *entry;
        TRY(manifest_next(&run->list, &run->memory, &entry, error));
        if (!entry)
            break;
        TRY(add_task(run, entry, error));
    }
    return MMT_OK;
}

static void compute(batch *run, size_t first, size_t count) {
    const job *work = run->work;
    float *rows = run->rows + first * work->width;
    (work->predict ? mmt_predict : mmt_embed)(work->engine.session, work->engine.model, run->inputs + first,
                                              count, rows, count * work->width, run->errors + first);
    if (work->normalize)
        mmt_normalize(rows, count, work->width);
}

static const char *report_failure(batch *run, const item *entry, const char *cause) {
    run->failed++;
    progress_clear(&run->bar);
    if (!entry->line) {
        note("%s: %s", entry->id, cause);
        return cause;
    }
    note("%s:%zu: %s", run->list.name, entry->line, cause);
    return must(arena_printf(&run->memory, "line %zu: %s", entry->line, cause));
}

/* Returns NULL, or why the item failed. */
static const char *put_computed(batch *run, task *each, buffer *out) {
    const job *work = run->work;
    const mmt_error *cause = &run->errors[each->slot];
    const float *row = run->rows + each->slot * work->width;
    const char *problem = each->entry->problem, *failure = NULL;
    if (cause->status != MMT_OK)
        failure =
            report_failure(run, each->entry, problem ? problem : with_flags(cause->message, &run->memory));
    const size_t start = out->size;
    put_row_body(out, work, row, failure);
    each->record.size = out->size - start;
    each->record.predicted = work->predict ? (uint32_t)best_class(row, work->width) : 0;
    if (!failure)
        store_add(&run->store, &each->record, out->data + start);
    return failure;
}

static void put_row(batch *run, task *each) {
    output *files = run->files;
    buffer *out = &files[RESULTS].pending;
    const row_id id = {each->entry->id, each->entry->id_is_number};
    const char *failure = NULL, *label = label_of(run, each->entry);
    put_row_start(out, run->work, &id);
    each->record.offset = files[RESULTS].written + out->size;
    if (each->stored)
        put_bytes(out, each->stored, each->record.size);
    else
        failure = put_computed(run, each, out);
    if (files[STATUSES].name)
        put_row_status(&files[STATUSES].pending, run->work, &id, failure);
    if (files[KEYS].name && !failure)
        put_bytes(&files[KEYS].pending, &each->record, sizeof each->record);

    size_t truth;
    if (label && !failure && each->record.predicted < run->tally.classes &&
        metrics_find_class(&run->tally, label, &truth, NULL) == MMT_OK)
        metrics_add(&run->tally, truth, each->record.predicted);
    else if (label)
        run->tally.failed++;
}

/* Lack of memory is no fault of an item's. It is tried again alone, and then the job stops before it. */
static bool has_memory(batch *run, const task *each) {
    if (!each->stored && run->errors[each->slot].status == MMT_ERROR_RESOURCES)
        compute(run, each->slot, 1);
    return each->stored || run->errors[each->slot].status != MMT_ERROR_RESOURCES;
}

static mmt_status run_chunk(batch *run, mmt_error *error) {
    compute(run, 0, run->input_count);
    task *each = run->tasks, *end = each + run->task_count;
    for (; each < end && has_memory(run, each); each++)
        put_row(run, each);
    TRY(output_flush(&run->store.journal, error));
    for (size_t i = 0; i < FILES; i++)
        TRY(output_flush(&run->files[i], error));
    if (each == end)
        return MMT_OK;
    return FAIL(error, MMT_ERROR_RESOURCES,
                "item %.100s: %.250s, even alone. To go on, run the command again with more "
                "memory or fewer --threads, or without this item",
                each->entry->id, run->errors[each->slot].message);
}

/* ---- The whole job ---- */

/* Passes over items, up to but not including number `end`. */
static mmt_status pass_over(batch *run, size_t end, mmt_error *error) {
    for (item *entry = &(item){0}; entry && run->list.count < end;) {
        arena_reset(&run->memory, 0);
        TRY(manifest_next(&run->list, &run->memory, &entry, error));
    }
    return MMT_OK;
}

static void put_header(batch *run, size_t rows) {
    if (run->work->format == FORMAT_NPY)
        put_npy_header(&run->files[RESULTS].pending, (size_t[]){rows, run->work->width}, 2);
}

static mmt_status run_items(batch *run, mmt_error *error) {
    const job *work = run->work;
    run->capacity = ITEMS_A_THREAD * mmt_session_threads(work->engine.session);
    run->tasks = LASTING(task, run->capacity);
    run->inputs = LASTING(mmt_input, run->capacity);
    run->errors = LASTING(mmt_error, run->capacity);
    run->rows = LASTING(float, run->capacity * work->width);
    TRY(pass_over(run, run->first, error));
    put_header(run, run->end - run->first);

    const bool rows_on_screen = system_is_terminal(run->files[RESULTS].descriptor);
    run->bar = progress_start(run->end - run->first, !run->list.piped && !rows_on_screen);
    for (;;) {
        TRY(read_chunk(run, error));
        if (!run->task_count)
            return MMT_OK;
        TRY(run_chunk(run, error));
        progress_update(&run->bar, run->list.count - run->first, run->kept);
    }
}

/* Such a job is more likely a missing disk or an empty pipe than a result to keep. */
static mmt_status check_worth_replacing(batch *run, size_t done, mmt_error *error) {
    const output *results = &run->files[RESULTS];
    const size_t earlier = results->replaces ? results->earlier.size : 0;
    run->spared = done ? run->failed > done / 2 && earlier > 0 : earlier > output_size(results);
    if (!run->spared)
        return MMT_OK;
    return FAIL(error, MMT_ERROR_INPUT,
                "%s, so %.150s was left as it is. Fix the cause and run the command again, or remove that "
                "file first to accept this result",
                done ? LASTING_TEXT("%zu of %zu items failed", run->failed, done) : "there were no items",
                results->name);
}

static mmt_status seal(batch *run, size_t done, mmt_error *error) {
    output *results = &run->files[RESULTS];
    if (!run->list.piped && run->list.kind != MANIFEST_FOLDER) {
        TRY(pass_over(run, run->found.total, error));
        if (run->list.count != run->found.total || run->list.checksum != run->found.checksum)
            return FAIL(error, MMT_ERROR_INPUT, "%s changed while the job was running; run the command again",
                        run->list.name);
    } else if (run->list.piped &&
               run->work->format == FORMAT_NPY) { /* only now is the number of rows known */
        results->pending.size = 0;
        put_header(run, done);
        if (!system_seek(results->descriptor, 0))
            return file_error(results->name, error);
    }
    TRY(output_flush(results, error));
    if (results->partial)
        TRY(check_worth_replacing(run, done, error));
    store_release_finished(&run->store);
    return output_commit(run->files, FILES, error);
}

/* The table goes to stdout where that has room for text, and otherwise to stderr. */
static void print_metrics(batch *run) {
    const job *work = run->work;
    const bool json = work->format == FORMAT_JSON && (!work->output || work->format_given);
    const bool binary = work->format == FORMAT_NPY && output_is_direct(work->output);
    buffer report = {0};
    if (json) {
        print_metrics_json(stdout, &run->tally);
        fflush(stdout);
    }
    put_text(&report, output_is_direct(work->output) ? "\n" : "");
    put_metrics_text(&report, &run->tally);
    fwrite(report.data, 1, report.size, json || binary ? stderr : stdout);
    buffer_free(&report);
}

/* names: [FILES], with NULL for a file that is not written, or for results that go to standard output. */
static mmt_status choose_files(batch *run, const char **names, mmt_error *error) {
    job *work = run->work;
    const bool to_file = !output_is_direct(work->output);
    if (!to_file && (work->resume || (run->list.piped && work->format == FORMAT_NPY)))
        return FAIL_USAGE(error, "%s needs -o FILE", work->resume ? "--resume" : "npy from a pipe");
    names[RESULTS] = work->output;
    names[KEYS] = to_file ? LASTING_TEXT("%s.keys", work->output) : NULL;
    names[STATUSES] = to_file && work->format == FORMAT_NPY ? LASTING_TEXT("%s.jsonl", work->output) : NULL;
    for (size_t i = 0; i < FILES; i++)
        replaced_add(&work->replaced, names[i]);
    return replaced_check(&work->replaced, strcmp(work->manifest, "-") == 0 ? "/dev/stdin" : work->manifest,
                          error);
}

static mmt_status open_files(batch *run, const char *const *names, mmt_error *error) {
    output *results = &run->files[RESULTS];
    TRY(output_reopen(results, names[RESULTS], error));
    run->key = job_key(run->work, run->list.base);
    if (names[KEYS])
        TRY(store_open(&run->store, results, run->key, run->work->resume, error));
    for (size_t i = 0; i < RESULTS; i++) {
        run->files[i].like = results;
        if (names[i])
            TRY(output_open(&run->files[i], names[i], error));
    }
    return output_cut(results, 0, error);
}

static mmt_status run_job(batch *run, mmt_error *error) {
    job *work = run->work;
    const char *names[FILES];
    TRY(manifest_open(&run->list, work->manifest, work->columns, error));
    TRY(choose_files(run, names, error));
    TRY(survey_manifest(work, &run->list, &run->found, error));
    run->first = run->found.total * work->shard / work->shards;
    run->end = run->found.total * (work->shard + 1) / work->shards;

    work->request.load.fingerprint = names[KEYS];
    TRY(job_load(work, run->found.pictures, run->found.texts, error));
    TRY(survey_check(work, &run->list, &run->found, error));
    if (work->predict && !engine_setting(&work->engine, "head_file"))
        run->use = engine_setting(&work->engine, "head") ? USE_PICTURE_IF_GIVEN : USE_PICTURE;
    if (work->predict)
        run->tally = metrics_start(work->engine.info);
    TRY(open_files(run, names, error));
    const size_t others = run->list.folder.passed_over;
    if (others)
        note("%s: passed over %zu other file%s", run->list.name, others, others > 1 ? "s" : "");
    TRY(run_items(run, error));
    const size_t done = run->list.count - run->first;
    progress_clear(&run->bar);
    TRY(seal(run, done, error));
    if (run->tally.items)
        print_metrics(run);
    if (work->resume || run->kept)
        note("%zu rows kept, %zu computed", run->kept, done - run->kept - run->failed);
    if (run->failed)
        note("%zu of %zu items failed", run->failed, done);
    return MMT_OK;
}

mmt_status run_batch(job *work, mmt_error *error) {
    batch run = {.work = work};
    const mmt_status status = run_job(&run, error);
    progress_clear(&run.bar);
    const bool keep = store_close(&run.store, status == MMT_OK) || run.spared;
    for (size_t i = 0; i < FILES; i++)
        output_close(&run.files[i], keep);
    manifest_close(&run.list);
    arena_free(&run.memory);
    work->some_failed = run.failed;
    return status;
}
