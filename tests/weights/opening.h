/* Opening checkpoints in tests. */
#pragma once

#include "support/support.h"
#include "weights/open.h"

#define WEIGHTS_DIR DATA_DIR "/weights"

static inline mmt_status try_path(const char *path, mmt_error *error) {
    checkpoint file;
    const mmt_status status = checkpoint_open(path, &file, error);
    checkpoint_close(&file);
    return status;
}

static inline mmt_status try_bytes(byte_span bytes, mmt_error *error) {
    checkpoint file;
    const mmt_status status = checkpoint_open_memory(bytes, &file, error);
    checkpoint_close(&file);
    return status;
}

/* With zeros for data if `data` is NULL. */
static inline byte_span safetensors_of(const char *header, const void *data, size_t size) {
    const uint64_t length = strlen(header);
    uint8_t *bytes = arena_zeroed(test_memory(), sizeof length + length + size, 1);
    uint8_t *end = copy_to_end(copy_to_end(bytes, &length, sizeof length), header, length);
    if (data)
        memcpy(end, data, size);
    return (byte_span){bytes, sizeof length + length + size};
}

/* Lets a test write JSON with ' for ". */
static inline const char *quoted(const char *text) {
    char *json = arena_string(test_memory(), text, strlen(text));
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json;
}
