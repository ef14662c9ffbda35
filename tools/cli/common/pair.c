#include "cli/common/pair.h"

#include "base/file.h"
#include "cli/common/paths.h"
#include "cli/common/results.h"
#include "cli/common/values.h"
#include "cli/draw/attention.h"

enum { LARGEST_PICTURE = 1 << 30, LARGEST_TOKEN_FILE = 16 << 20 };
enum { ATTENTION, RESULT, FILES };

/* A pipe can be read only once, and attention needs the input again: so *content gets what is in a pipe, and
 * stays empty for any other file. */
static mmt_status read_if_piped(const char *path, size_t limit, byte_span *content, mmt_error *error) {
    file_facts about;
    if (strcmp(path, "-") == 0)
        return file_read_open(STANDARD_INPUT, "standard input", limit, lasting_memory(), content, error);
    if (system_describe(path, true, &about) && about.kind == KIND_OTHER)
        return file_read(path, limit, lasting_memory(), content, error);
    return MMT_OK;
}

mmt_status pair_read(job *work, mmt_input *input, mmt_error *error) {
    replaced_add(&work->replaced, work->output);
    replaced_add(&work->replaced, work->attention);
    TRY(replaced_check(&work->replaced, work->image, error));
    TRY(replaced_check(&work->replaced, work->token_file, error));
    byte_span picture = {0}, ids = {0};
    if (work->image && work->token_file && strcmp(work->image, "-") == 0 &&
        strcmp(work->token_file, "-") == 0)
        return FAIL_USAGE(error, "only one of -i and -t can be standard input");
    if (work->image) {
        TRY(read_if_piped(work->image, LARGEST_PICTURE, &picture, error));
        input->image =
            picture.data ? mmt_image_bytes(picture.data, picture.size) : mmt_image_file(work->image);
    }
    if (work->token_file) {
        if (strcmp(work->token_file, "-") != 0)
            TRY(check_exists(work->token_file, "-t takes a file of ids; words go in --text", error));
        TRY(read_if_piped(work->token_file, LARGEST_TOKEN_FILE, &ids, error));
        input->text =
            ids.data ? mmt_text_token_bytes(ids.data, ids.size) : mmt_text_token_file(work->token_file);
    }
    if (work->text)
        input->text = mmt_text_string(work->text);
    input->text.truncate = work->truncate;
    return MMT_OK;
}

static mmt_status write_files(const job *work, const mmt_input *input, const float *row, output *files,
                              mmt_error *error) {
    TRY(output_open(&files[RESULT], work->output, error));
    if (work->attention) {
        TRY(output_open(&files[ATTENTION], work->attention, error));
        TRY(write_attention(work, input, &files[ATTENTION], error));
    }
    if (work->format == FORMAT_NPY)
        put_npy_header(&files[RESULT].pending, (size_t[]){1, work->width}, 2);
    put_row_start(&files[RESULT].pending, work, NULL);
    put_row_body(&files[RESULT].pending, work, row, NULL);
    return output_commit(files, FILES, error);
}

mmt_status pair_print(const job *work, const mmt_input *input, const float *row, mmt_error *error) {
    output files[FILES] = {0};
    const mmt_status status = write_files(work, input, row, files, error);
    output_close(&files[ATTENTION], false);
    output_close(&files[RESULT], false);
    return status;
}
