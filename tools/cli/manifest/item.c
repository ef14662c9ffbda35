#include "cli/manifest/item.h"

void item_set(item *entry, column which, byte_span value, arena *memory) {
    /* An empty cell takes no memory: a spreadsheet may end with a million empty rows. */
    const char *copy = value.size ? must(arena_string(memory, (const char *)value.data, value.size)) : "";
    entry->cells[which] = (byte_span){(const uint8_t *)copy, value.size};
}

void item_read_caption(item *entry, arena *memory) {
    int descriptor;
    byte_span text;
    if (!entry->caption)
        return;
    mmt_status status = file_open_regular(entry->caption, &descriptor, &(file_facts){0}, NULL);
    if (status == MMT_OK) {
        status = file_read_open(descriptor, entry->caption, LONGEST_LINE, memory, &text, NULL);
        system_close(descriptor);
    }
    must(status == MMT_ERROR_RESOURCES ? NULL : entry);
    if (status == MMT_OK)
        item_set(entry, COLUMN_TEXT, trim(text), memory);
}

/* The library reads a mask from the form in which a tokenizer prints its result. */
static mmt_text ids_with_mask(byte_span ids, byte_span mask, arena *memory) {
    if (mask.size && !span_starts_with(trim(ids), "{"))
        ids = span_of(
            must(arena_printf(memory, "{'input_ids': [%s], 'attention_mask': [%s]}", ids.data, mask.data)));
    return mmt_text_token_bytes(ids.data, ids.size);
}

static mmt_status choose_text(const item *entry, arena *memory, mmt_text *text, mmt_error *error) {
    const byte_span words = entry->cells[COLUMN_TEXT], ids = entry->cells[COLUMN_TOKENS];
    if (words.size && ids.size)
        return FAIL(error, MMT_ERROR_INPUT, "both text and tokens are given; keep one");
    if (ids.data && !words.size)
        *text = ids_with_mask(ids, entry->cells[COLUMN_MASK], memory);
    else if (words.data)
        *text = mmt_text_utf8((const char *)words.data, words.size);
    else if (entry->caption)
        return FAIL(error, MMT_ERROR_FILE, "can't read its caption, %s", entry->caption);
    else
        return FAIL(error, MMT_ERROR_INPUT, "no text or tokens");
    return MMT_OK;
}

mmt_status item_input(const item *entry, const mmt_info *info, tower_use use, arena *memory, mmt_input *input,
                      mmt_error *error) {
    bool picture = info->channels > 0, text = info->vocab_size > 0;
    if (info->one_modality) { /* an empty cell is an absent input, and a folder is a batch of pictures */
        const bool filled = entry->cells[COLUMN_TEXT].size || entry->cells[COLUMN_TOKENS].size;
        picture = entry->image || use == USE_PICTURE;
        text = !picture || (filled && use == USE_ALL_GIVEN && !entry->caption);
    }
    if (picture && !entry->image)
        return FAIL(error, MMT_ERROR_INPUT, "no image");
    if (text)
        TRY(choose_text(entry, memory, &input->text, error));
    if (picture)
        input->image = mmt_image_file(entry->image);
    return MMT_OK;
}
