#include "cli/batch/survey.h"

#include "cli/common/paths.h"

static mmt_status protect_item(const job *work, const item *entry, mmt_error *error) {
    TRY(replaced_check(&work->replaced, entry->image, error));
    return replaced_check(&work->replaced, entry->caption, error);
}

static mmt_status read_all(const job *work, manifest *list, arena *memory, survey *found, mmt_error *error) {
    for (item *entry;; arena_reset(memory, 0)) {
        TRY(manifest_next(list, memory, &entry, error));
        if (!entry)
            return MMT_OK;
        TRY(protect_item(work, entry, error));
        item_read_caption(entry, memory);
        const bool has_text = entry->cells[COLUMN_TEXT].data || entry->cells[COLUMN_TOKENS].data;
        for (size_t which = 0; which < COLUMN_COUNT; which++)
            found->present[which] |= entry->cells[which].data != NULL;
        for (size_t which = 0; which < STAND_INS; which++)
            found->ambiguous[which] |= entry->ambiguous[which];
        found->pictures |= entry->image != NULL;
        found->ids |= entry->cells[COLUMN_TOKENS].data != NULL;
        *(entry->caption ? &found->captions : &found->texts) |= has_text;
        /* A folder has been counted, and only a .txt output is at all likely to be one of its files. */
        if (list->kind == MANIFEST_FOLDER && (found->captions || !list->folder.has_captions) &&
            !(work->output && has_extension(work->output, ".txt")))
            return MMT_OK;
    }
}

mmt_status survey_manifest(const job *work, manifest *list, survey *found, mmt_error *error) {
    if (list->piped) {
        *found = (survey){.total = SIZE_MAX, .pictures = true, .texts = true};
        return work->shards > 1 ? FAIL_USAGE(error, "--shard needs a file or a folder, not a pipe") : MMT_OK;
    }
    arena memory = {0};
    mmt_status status;
    do {
        *found = (survey){0};
        status = read_all(work, list, &memory, found, error);
    } while (status != MMT_OK && manifest_give_up_quotes(list) && manifest_rewind(list, error) == MMT_OK);
    arena_free(&memory);
    TRY(status);
    found->total = list->kind == MANIFEST_FOLDER ? list->folder.count : list->count;
    found->checksum = list->checksum;
    if (!found->total)
        return FAIL(error, MMT_ERROR_INPUT, "%s has no items", list->name);
    for (size_t which = 0; which < OWN_COLUMNS; which++) {
        const byte_span name = list->map.names[which];
        if (name.size && !found->present[which])
            return FAIL(error, MMT_ERROR_INPUT, "%s has no column named %.*s; it has: %s", list->name,
                        (int)name.size, (const char *)name.data, list->names ? list->names : "none");
    }
    TRY(manifest_rewind(list, error));
    /* With no input under our own names, the stand-ins decide which towers are loaded. */
    const bool bare = !found->present[COLUMN_IMAGE] && !found->texts && list->kind != MANIFEST_FOLDER;
    const bool others = found->present[COLUMN_OTHER_IMAGE] || found->present[COLUMN_OTHER_TEXT];
    if (!bare || !others || list->wants[COLUMN_IMAGE])
        return MMT_OK;
    list->wants[COLUMN_IMAGE] = list->wants[COLUMN_TEXT] = true;
    return survey_manifest(work, list, found, error);
}

static mmt_status choose_stand_ins(const job *work, manifest *list, survey *found, mmt_error *error) {
    const mmt_info *info = work->engine.info;
    const bool needs[] = {info->channels > 0, info->vocab_size > 0 && !(info->one_modality && work->predict)};
    const bool lacks[] = {!found->present[COLUMN_IMAGE], !found->texts};
    bool changed = false;
    for (size_t which = 0; which < STAND_INS; which++) {
        const bool offered = list->piped || (lacks[which] && found->present[OWN_COLUMNS + which]);
        const bool wanted = needs[which] && (list->wants[which] || (offered && !info->one_modality));
        if (wanted && found->ambiguous[which])
            return FAIL(error, MMT_ERROR_INPUT,
                        "%s has several columns that could be the %s: %s. " COLUMNS_HINT, list->name,
                        column_names[which], list->names);
        changed |= wanted && !list->wants[which];
        list->wants[which] = wanted;
    }
    return changed && !list->piped ? survey_manifest(work, list, found, error) : MMT_OK;
}

static mmt_status check_columns(const job *work, const manifest *list, const survey *found,
                                mmt_error *error) {
    const mmt_info *info = work->engine.info;
    if (info->one_modality || list->piped || (list->kind == MANIFEST_JSON && !list->names))
        return MMT_OK;
    const char *others = list->names ? LASTING_TEXT("; it has: %s. " COLUMNS_HINT, list->names) : "";
    if (info->channels && !found->pictures)
        return FAIL(error, MMT_ERROR_INPUT,
                    "%s has nothing in a column named image, which this model needs%s", list->name, others);
    if (info->vocab_size && !found->texts && !found->captions)
        return FAIL(error, MMT_ERROR_INPUT, "%s has no %s, which this model needs%s", list->name,
                    list->kind == MANIFEST_FOLDER ? ".txt captions" : "column named text or tokens", others);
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

mmt_status survey_check(const job *work, manifest *list, survey *found, mmt_error *error) {
    TRY(choose_stand_ins(work, list, found, error));
    TRY(check_columns(work, list, found, error));
    return check_raw_text(work, list, found, error);
}
