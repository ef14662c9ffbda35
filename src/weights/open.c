#include "weights/open.h"

#include "base/json.h"
#include "base/span.h"
#include "weights/format.h"
#include "weights/zip.h"

enum {
    MAX_SHARDS = 256,
    /* Views and shared storage let a file describe more values than it stores, but only so many more. */
    VALUES_PER_BYTE = 32,
    SPARE_VALUES = 1 << 20,
};
static const size_t MAX_RANDOM_VALUES = UINT32_MAX;

static mmt_status begin(checkpoint *file, size_t sources, mmt_error *error) {
    file->sources = ARENA_NEW(&file->memory, byte_source, sources);
    file->value_limit = SPARE_VALUES;
    return file->sources ? MMT_OK : FAIL_MEMORY(error);
}

static mmt_status read_by_content(const byte_source *source, checkpoint *file, arena *scratch,
                                  mmt_error *error) {
    enum { TELLING_BYTES = 512 };
    byte_span start;
    TRY(source_load(source, 0, size_min(source->size, TELLING_BYTES), scratch, &start, error));
    if (zip_recognise(start))
        return torch_read(source, file, scratch, error);
    if (safetensors_recognise(start))
        return safetensors_read(source, file, scratch, error);
    return refuse_foreign(start, error);
}

static mmt_status add_source(checkpoint *file, const byte_source *source, mmt_error *error) {
    file->value_limit = size_add(file->value_limit, size_mul(source->size, VALUES_PER_BYTE));
    arena scratch = {0};
    const mmt_status status = read_by_content(source, file, &scratch, error);
    arena_free(&scratch);
    return error_at(error, status, source->name);
}

static mmt_status add_file(checkpoint *file, const char *path, mmt_error *error) {
    byte_source *source = &file->sources[file->source_count++];
    TRY(source_open(path, source, error));
    return add_source(file, source, error);
}

static bool has_source(const checkpoint *file, const char *name) {
    for (size_t i = 0; i < file->source_count; i++)
        if (strcmp(path_name(file->sources[i].name), name) == 0)
            return true;
    return false;
}

/* `weight_map` gives each tensor's file. */
static mmt_status add_shards(checkpoint *file, json_t *weight_map, mmt_error *error) {
    if (!json_is_object(weight_map))
        return FAIL(error, MMT_ERROR_FORMAT, "%s: has no weight_map", file->name);
    TRY(begin(file, MAX_SHARDS, error));
    const char *key;
    json_t *value;
    json_object_foreach(weight_map, key, value) {
        const char *shard = json_string_value(value);
        if (!shard || strpbrk(shard, PATH_SEPARATORS))
            return FAIL(error, MMT_ERROR_FORMAT, "%s: %s is not in a file of this folder", file->name, key);
        if (has_source(file, shard))
            continue;
        if (file->source_count == MAX_SHARDS)
            return FAIL(error, MMT_ERROR_LIMIT, "%s: more than the limit of %d files", file->name,
                        MAX_SHARDS);
        const char *path = arena_printf(&file->memory, "%s/%s", file->folder, shard);
        if (!path)
            return FAIL_MEMORY(error);
        TRY(add_file(file, path, error));
    }
    return MMT_OK;
}

static mmt_status open_index(checkpoint *file, mmt_error *error) {
    json_t *index;
    TRY(json_read(file->name, &index, error));
    const mmt_status status = add_shards(file, json_object_get(index, "weight_map"), error);
    json_decref(index);
    return status;
}

static mmt_status open_file(checkpoint *file, mmt_error *error) {
    if (ends_with(file->name, ".index.json"))
        return open_index(file, error);
    TRY(begin(file, 1, error));
    return add_file(file, file->name, error);
}

mmt_status checkpoint_in_folder(const char *folder, arena *memory, const char **path, mmt_error *error) {
    static const char *const names[] = {"model.safetensors", "model.safetensors.index.json",
                                        "pytorch_model.bin", "pytorch_model.bin.index.json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!(*path = arena_printf(memory, "%s/%s", folder, names[i])))
            return FAIL_MEMORY(error);
        if (file_exists(*path))
            return MMT_OK;
    }
    *path = NULL;
    return MMT_OK;
}

mmt_status checkpoint_open(const char *path, checkpoint *file, mmt_error *error) {
    *file = (checkpoint){0};
    file->name = arena_string(&file->memory, path, strlen(path));
    file->folder = path_folder(path, &file->memory);
    if (!file->name || !file->folder)
        return FAIL_MEMORY(error);
    if (file_is_folder(path))
        TRY(checkpoint_in_folder(file->folder, &file->memory, &file->name, error));
    if (!file->name)
        return FAIL(
            error, MMT_ERROR_FILE,
            "%.200s: the folder has no model.safetensors or pytorch_model.bin; name the weights file itself",
            file->folder);
    TRY(open_file(file, error));
    return checkpoint_sort(file, error);
}

mmt_status checkpoint_open_memory(byte_span bytes, checkpoint *file, mmt_error *error) {
    *file = (checkpoint){.name = "model in memory"};
    TRY(begin(file, 1, error));
    byte_source *source = &file->sources[file->source_count++];
    *source = (byte_source){.name = file->name, .descriptor = -1, .bytes = bytes.data, .size = bytes.size};
    TRY(add_source(file, source, error));
    return checkpoint_sort(file, error);
}

mmt_status checkpoint_open_random(uint64_t seed, const random_tensor *tensors, size_t count, checkpoint *file,
                                  mmt_error *error) {
    *file = (checkpoint){.name = "random model"};
    TRY(begin(file, 0, error));
    file->value_limit = MAX_RANDOM_VALUES;
    tensor_storage storage = {.type = tensor_type_find(span_of("F32")), .seed = seed};
    for (const random_tensor *wanted = tensors; wanted < tensors + count; wanted++) {
        tensor described = {.name = wanted->name, .rank = wanted->rank};
        memcpy(described.shape, wanted->shape, sizeof described.shape);
        storage.centre = wanted->centre;
        storage.spread = wanted->spread;
        TRY(error_at(error, checkpoint_add(file, &described, &storage, error), file->name));
    }
    return checkpoint_sort(file, error);
}
