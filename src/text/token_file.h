/* One sequence of ids, as people type it, Python prints it or NumPy saves it. */
#pragma once

#include "base/file.h"
#include "text/ids.h"

typedef struct token_file {
    size_t vocab_size;
    bool follow_mask; /* leave out the ids that the file's attention_mask marks as padding */
    id_list ids;      /* a file holds no more ids than bytes */
    bool masked;      /* set if there was a mask to follow */
} token_file;

/* `name` is for messages, and may be NULL. */
mmt_status token_file_parse(byte_span content, const char *name, token_file *result, mmt_error *error);
