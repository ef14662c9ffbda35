/* safetensors: the length of a JSON header, the header, and the tensors' bytes one after another. */
#include "base/json.h"
#include "base/span.h"
#include "weights/format.h"

#include <stdlib.h>

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 16 << 20 };

typedef struct byte_range {
    size_t begin, end; /* from the end of the header */
    const char *name;
} byte_range;

bool safetensors_recognise(byte_span start) {
    return start.size > LENGTH_BYTES && start.data[LENGTH_BYTES] == '{' &&
           little_endian(start.data, LENGTH_BYTES) <= UINT32_MAX;
}

static bool read_sizes(const json_t *list, size_t count, size_t *sizes) {
    if (!json_is_array(list) || json_array_size(list) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(list, i);
        if (!json_is_integer(item) || json_integer_value(item) < 0)
            return false;
        sizes[i] = (size_t)json_integer_value(item);
    }
    return true;
}

static mmt_status read_entry(const char *name, const json_t *entry, tensor_storage storage, checkpoint *file,
                             byte_range *range, mmt_error *error) {
    const char *dtype = json_string_value(json_object_get(entry, "dtype"));
    const json_t *shape = json_object_get(entry, "shape");
    tensor described = {.name = name, .rank = json_array_size(shape)};
    size_t ends[2];
    TRY(check_rank(name, described.rank, error));
    if (!dtype || !read_sizes(shape, described.rank, described.shape) ||
        !read_sizes(json_object_get(entry, "data_offsets"), 2, ends) || ends[0] > ends[1])
        return FAIL(error, MMT_ERROR_FORMAT, "tensor %.200s has no valid dtype, shape and data_offsets",
                    name);
    if (!(storage.type = tensor_type_find(span_of(dtype))))
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "tensor %.200s has the unknown type %s", name, dtype);
    const size_t end = size_add(storage.offset, ends[1]);
    if (end > storage.source->size)
        return FAIL(error, MMT_ERROR_FORMAT, "cut short: it has %zu bytes, and tensor %.200s ends at %zu",
                    storage.source->size, name, end);
    size_t bits = storage.type->bits;
    for (size_t i = 0; i < described.rank; i++)
        bits = size_mul(bits, described.shape[i]);
    if (bits != (ends[1] - ends[0]) * 8)
        return FAIL(error, MMT_ERROR_FORMAT, "tensor %.200s has %zu bytes, which is not what its shape needs",
                    name, ends[1] - ends[0]);
    *range = (byte_range){ends[0], ends[1], name};
    storage.offset += ends[0];
    return checkpoint_add(file, &described, &storage, error);
}

static mmt_status read_metadata(json_t *metadata, checkpoint *file, mmt_error *error) {
    if (file->metadata_count) /* shards repeat it */
        return MMT_OK;
    if (!(file->metadata = ARENA_NEW(&file->memory, mmt_setting, json_object_size(metadata))))
        return FAIL_MEMORY(error);
    const char *key;
    json_t *value;
    json_object_foreach(metadata, key, value) {
        if (!json_is_string(value))
            return FAIL(error, MMT_ERROR_FORMAT, "metadata %.200s is not a string", key);
        const mmt_setting pair = {
            arena_string(&file->memory, key, strlen(key)),
            arena_string(&file->memory, json_string_value(value), json_string_length(value))};
        if (!pair.name || !pair.value)
            return FAIL_MEMORY(error);
        file->metadata[file->metadata_count++] = pair;
    }
    return MMT_OK;
}

static int compare_ranges(const void *first, const void *second) {
    const byte_range *a = first, *b = second;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

/* The format allows no byte that belongs to two tensors, or to none. */
static mmt_status check_tiling(byte_range *ranges, size_t count, size_t data_size, mmt_error *error) {
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    size_t end = 0;
    for (size_t i = 0; i < count; end = ranges[i++].end)
        if (ranges[i].begin != end)
            return FAIL(error, MMT_ERROR_FORMAT, "damaged: tensor %.200s %s", ranges[i].name,
                        ranges[i].begin < end ? "overlaps another" : "follows a gap");
    if (end != data_size)
        return FAIL(error, MMT_ERROR_FORMAT, "damaged: %zu bytes follow the last tensor", data_size - end);
    return MMT_OK;
}

static mmt_status read_header(json_t *header, tensor_storage data, checkpoint *file, arena *scratch,
                              mmt_error *error) {
    byte_range *ranges = ARENA_NEW(scratch, byte_range, json_object_size(header));
    if (!ranges)
        return FAIL_MEMORY(error);
    size_t count = 0;
    const char *name;
    json_t *entry;
    json_object_foreach(header, name, entry) {
        if (strcmp(name, "__metadata__") == 0)
            TRY(read_metadata(entry, file, error));
        else
            TRY(read_entry(name, entry, data, file, &ranges[count++], error));
    }
    return check_tiling(ranges, count, data.source->size - data.offset, error);
}

mmt_status safetensors_read(const byte_source *source, checkpoint *file, arena *scratch, mmt_error *error) {
    uint8_t length_bytes[LENGTH_BYTES];
    TRY(source_read(source, 0, LENGTH_BYTES, length_bytes, error));
    const size_t length = little_endian(length_bytes, LENGTH_BYTES);
    if (length > MAX_HEADER_BYTES)
        return FAIL(error, MMT_ERROR_LIMIT, "the header has %zu bytes, and the limit is %d", length,
                    MAX_HEADER_BYTES);
    byte_span text;
    json_t *header;
    TRY(source_load(source, LENGTH_BYTES, length, scratch, &text, error));
    TRY(error_at(error, json_parse_strict(text, 0, &header, error), "safetensors header"));
    const tensor_storage data = {.source = source, .offset = LENGTH_BYTES + length};
    const mmt_status status = read_header(header, data, file, scratch, error);
    json_decref(header);
    return status;
}
