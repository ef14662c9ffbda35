#include "text/text_file.h"

#include "base/utf8.h"

#include <stdio.h>

enum { MAX_FILE_BYTES = 64 << 20 };

mmt_status text_file_blame(const text_file *file, const uint8_t *place, mmt_status status, mmt_error *error) {
    enum { LONGEST_NAME = 400 };
    if (status == MMT_OK)
        return status;
    const char *name = file->name ? file->name : "line";
    name += strlen(name) - size_min(strlen(name), LONGEST_NAME);
    char where[LONGEST_NAME + 32];
    snprintf(where, sizeof where, "%s%c%zu", name, file->name ? ':' : ' ', span_line_of(file->text, place));
    return error_at(error, status, where);
}

mmt_status text_file_open(byte_span content, const char *name, text_file *file, mmt_error *error) {
    const byte_span text = without_bom(content);
    *file = (text_file){name, text};
    const size_t valid = utf8_valid_length(text);
    const uint8_t *nul = memchr(text.data, 0, valid);
    if (nul || valid < text.size)
        return FAIL_AT(file, nul ? nul : text.data + valid, error, MMT_ERROR_FORMAT,
                       "not UTF-8 text (UTF-16, another encoding or a binary file); save it as UTF-8");
    return MMT_OK;
}

mmt_status text_file_read(const char *path, arena *memory, text_file *file, mmt_error *error) {
    byte_span content;
    TRY(file_read(path, MAX_FILE_BYTES, memory, &content, error));
    if (span_starts_with(content, "version https://git-lfs"))
        return FAIL(error, MMT_ERROR_FORMAT, "%s: a Git LFS pointer; run 'git lfs pull' in its repository",
                    path);
    return text_file_open(content, path, file, error);
}
