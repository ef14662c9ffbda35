/* A folder of pictures, each with its caption in a .txt file of the same name. */
#include "cli/manifest/readers.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

/* Formats that can't be read are listed too: such a picture is then reported, not passed over. */
static const char PICTURES[] =
    ".jpg .jpeg .jpe .jfif .png .webp .bmp .gif .heic .heif .avif .jxl .tif .tiff .ppm .pgm .pnm";

static int compare_names(const void *a, const void *b, void *names) {
    return strcmp((const char *)names + *(const size_t *)a, (const char *)names + *(const size_t *)b);
}

mmt_status folder_list(folder_reader *folder, const char *path, mmt_error *error) {
    DIR *listing = opendir(path);
    if (!listing)
        return file_error(path, error);
    for (const struct dirent *entry; errno = 0, entry = readdir(listing);) {
        if (entry->d_name[0] == '.' || entry->d_type == DT_DIR || !has_extension(entry->d_name, PICTURES))
            continue;
        put_bytes(&folder->offsets, &folder->names.size, sizeof(size_t));
        put_bytes(&folder->names, entry->d_name, strlen(entry->d_name) + 1);
    }
    const mmt_status status = errno ? file_error(path, error) : MMT_OK;
    closedir(listing);
    TRY(status);
    if (!folder->offsets.size)
        return FAIL(error, MMT_ERROR_INPUT, "%s has no pictures (folders inside it are not searched)", path);
    qsort_r(folder->offsets.data, folder->offsets.size / sizeof(size_t), sizeof(size_t), compare_names,
            folder->names.data);
    return MMT_OK;
}

/* A caption that can't be read leaves the item without a text, which only some models mind. */
static void read_caption(const char *base, const char *name, arena *memory, item *entry) {
    static const char *const extensions[] = {"TXT", "txt"};
    const int stem = (int)(strrchr(name, '.') - name);
    for (size_t i = 0; i < COUNT_OF(extensions) && !entry->cells[COLUMN_TEXT].data; i++) {
        entry->caption = must(arena_printf(memory, "%s%.*s.%s", base, stem, name, extensions[i]));
        byte_span text;
        if (file_read(entry->caption, LONGEST_LINE, memory, &text, NULL) == MMT_OK)
            item_set(entry, COLUMN_TEXT, trim(text), memory);
    }
}

bool folder_item(const folder_reader *folder, const char *base, size_t index, arena *memory, item *entry) {
    if (index >= folder->offsets.size / sizeof(size_t))
        return false;
    const char *name = folder->names.data + ((const size_t *)folder->offsets.data)[index];
    entry->cells[COLUMN_IMAGE] = entry->cells[COLUMN_ID] = span_of(name);
    read_caption(base, name, memory, entry);
    return true;
}
