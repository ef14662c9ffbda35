#include "cli/batch/survey.h"

mmt_status protect_item(const job *work, const item *entry, mmt_error *error) {
    TRY(replaced_check(&work->replaced, entry->image, error));
    return replaced_check(&work->replaced, entry->caption, error);
}

static mmt_status read_all(const job *work, manifest *list, arena *memory, survey *found, mmt_error *error) {
    for (item *entry;; arena_reset(memory, 0)) {
        TRY(manifest_next(list, memory, &entry, error));
        if (!entry)
            return MMT_OK;
        TRY(protect_item(work, entry, error));
        const bool has_text = entry->cells[COLUMN_TEXT].data || entry->cells[COLUMN_TOKENS].data;
        found->pictures |= entry->image != NULL;
        found->ids |= entry->cells[COLUMN_TOKENS].data != NULL;
        *(entry->caption ? &found->captions : &found->texts) |= has_text;
    }
}

mmt_status survey_manifest(const job *work, manifest *list, survey *found, mmt_error *error) {
    if (list->piped) {
        *found = (survey){.total = SIZE_MAX, .pictures = true, .texts = true};
        return work->shards > 1 ? FAIL_USAGE(error, "--shard needs a file or a folder, not a pipe") : MMT_OK;
    }
    arena memory = {0};
    const mmt_status status = read_all(work, list, &memory, found, error);
    arena_free(&memory);
    TRY(status);
    found->total = list->count;
    found->checksum = list->checksum;
    if (!found->total)
        return FAIL(error, MMT_ERROR_INPUT, "%s has no items", list->name);
    return manifest_rewind(list, error);
}

static mmt_status check_columns(const job *work, const manifest *list, const survey *found,
                                mmt_error *error) {
    const mmt_info *info = work->engine.info;
    if (info->one_modality || list->kind == MANIFEST_JSON)
        return MMT_OK;
    if (info->channels && !found->pictures)
        return FAIL(error, MMT_ERROR_INPUT, "%s has nothing in a column named image, which this model needs",
                    list->name);
    if (info->vocab_size && !found->texts && !found->captions)
        return FAIL(error, MMT_ERROR_INPUT, "%s has no %s, which this model needs", list->name,
                    list->kind == MANIFEST_FOLDER ? ".txt captions" : "column named text or tokens");
    return MMT_OK;
}

/* Every text may be raw, while the model has no vocabulary or lacks a setting to read one. */
static mmt_status check_raw_text(const job *work, const manifest *list, const survey *found,
                                 mmt_error *error) {
    const engine *loaded = &work->engine;
    const bool all_raw = !list->piped && !found->ids && (found->texts || found->captions);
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

mmt_status survey_check(const job *work, const manifest *list, const survey *found, mmt_error *error) {
    TRY(check_columns(work, list, found, error));
    return check_raw_text(work, list, found, error);
}
