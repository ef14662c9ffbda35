#include "base/json.h"
#include "base/span.h"
#include "weights/format.h"
#include "weights/zip.h"

#include <stdlib.h>

enum {
    MAX_SHARDS = 256,
    /* Views and shared storage let a file describe more values than it stores, but only so many more. */
    VALUES_PER_BYTE = 32,
    SPARE_VALUES = 1 << 20,
};
static const size_t MAX_RANDOM_VALUES = UINT32_MAX;

typedef struct checkpoint_reader {
    byte_source *sources; /* one, or one a shard */
    size_t source_count;
    size_t tensor_capacity;
    size_t values, value_limit; /* of all tensors together */
} checkpoint_reader;

static mmt_status begin(checkpoint *file, size_t sources, mmt_error *error) {
    file->reader = arena_zeroed(&file->memory, 1, sizeof *file->reader);
    if (!file->reader || !(file->reader->sources = ARENA_NEW(&file->memory, byte_source, sources)))
        return FAIL_MEMORY(error);
    file->reader->value_limit = SPARE_VALUES;
    return MMT_OK;
}

mmt_status check_rank(const char *name, size_t rank, mmt_error *error) {
    if (rank > MMT_MAX_RANK)
        return FAIL(error, MMT_ERROR_LIMIT, "tensor %.200s has %zu dimensions, and the limit is %d", name,
                    rank, MMT_MAX_RANK);
    return MMT_OK;
}

/* torch.compile puts this part into the names of whatever it wraps, at any level. */
static void drop_compile_marks(char *name, size_t *owner_length) {
    static const char mark[] = "_orig_mod.";
    const size_t length = sizeof mark - 1;
    size_t kept = 0;
    for (const char *rest = name; *rest;) {
        if ((!kept || name[kept - 1] == '.') && strncmp(rest, mark, length) == 0) {
            rest += length;
            *owner_length -= kept < *owner_length ? length : 0;
        } else {
            name[kept++] = *rest++;
        }
    }
    name[kept] = '\0';
}

mmt_status checkpoint_add(checkpoint *file, const tensor *described, const tensor_storage *storage,
                          mmt_error *error) {
    checkpoint_reader *reader = file->reader;
    size_t count = 1, claimed = 1; /* an empty tensor's other sizes are a claim too */
    for (size_t i = 0; i < described->rank; i++) {
        count = size_mul(count, described->shape[i]);
        claimed = size_mul(claimed, size_max(described->shape[i], 1));
    }
    reader->values = size_add(reader->values, size_max(claimed, storage->extent));
    if (reader->values > reader->value_limit)
        return FAIL(error, MMT_ERROR_LIMIT, "with %.200s the tensors claim more than the limit of %zu values",
                    described->name, reader->value_limit);
    if (file->tensor_count == MAX_TENSORS)
        return FAIL(error, MMT_ERROR_LIMIT, "more than the limit of %d tensors", MAX_TENSORS);

    tensor *tensors = arena_grow(&file->memory, file->tensors, &reader->tensor_capacity,
                                 file->tensor_count + 1, sizeof *tensors);
    tensor_storage *kept = ARENA_NEW(&file->memory, tensor_storage, 1);
    char *name = arena_string(&file->memory, described->name, strlen(described->name));
    if (!tensors || !kept || !name)
        return FAIL_MEMORY(error);
    *kept = *storage;
    file->tensors = tensors;
    tensor *added = &tensors[file->tensor_count++];
    *added = *described;
    drop_compile_marks(name, &added->owner_length);
    make_printable(name);
    added->name = name;
    added->dtype = storage->type->name;
    added->count = count;
    added->storage = kept;
    return MMT_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const tensor *)a)->name, ((const tensor *)b)->name);
}

static mmt_status sort_tensors(checkpoint *file, mmt_error *error) {
    if (!file->tensor_count)
        return FAIL(error, MMT_ERROR_FORMAT, "%s: holds no named tensors; save model.state_dict()",
                    file->name);
    qsort(file->tensors, file->tensor_count, sizeof *file->tensors, compare_names);
    for (size_t i = 1; i < file->tensor_count; i++)
        if (compare_names(&file->tensors[i - 1], &file->tensors[i]) == 0)
            return FAIL(error, MMT_ERROR_FORMAT, "%s: two tensors are named %s", file->name,
                        file->tensors[i].name);
    return MMT_OK;
}

const tensor *checkpoint_find(const checkpoint *file, const char *name) {
    const tensor key = {.name = name};
    return file->tensor_count ? bsearch(&key, file->tensors, file->tensor_count, sizeof key, compare_names)
                              : NULL;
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
    file->reader->value_limit = size_add(file->reader->value_limit, size_mul(source->size, VALUES_PER_BYTE));
    arena scratch = {0};
    const mmt_status status = read_by_content(source, file, &scratch, error);
    arena_free(&scratch);
    return error_at(error, status, source->name);
}

static mmt_status add_file(checkpoint *file, const char *path, mmt_error *error) {
    byte_source *source = &file->reader->sources[file->reader->source_count++];
    TRY(error_at(error, source_open(path, source, error), path));
    return add_source(file, source, error);
}

static bool has_source(const checkpoint *file, const char *name) {
    for (size_t i = 0; i < file->reader->source_count; i++)
        if (strcmp(strrchr(file->reader->sources[i].name, '/') + 1, name) == 0)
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
        if (!shard || strchr(shard, '/'))
            return FAIL(error, MMT_ERROR_FORMAT, "%s: %s is not in a file of this folder", file->name, key);
        if (has_source(file, shard))
            continue;
        if (file->reader->source_count == MAX_SHARDS)
            return FAIL(error, MMT_ERROR_LIMIT, "%s: more than the limit of %d files", file->name,
                        MAX_SHARDS);
        const char *path = arena_printf(&file->memory, "%s/%s", file->folder, shard);
        if (!path)
            return FAIL_MEMORY(error);
        TRY(add_file(file, path, error));
    }
    return MMT_OK;
}

static mmt_status open_index(checkpoint *file, const char *name, mmt_error *error) {
    json_t *index;
    TRY(json_read_optional(file->folder, name, &index, error));
    const mmt_status status = add_shards(file, json_object_get(index, "weight_map"), error);
    json_decref(index);
    return status;
}

static mmt_status open_file(checkpoint *file, mmt_error *error) {
    TRY(begin(file, 1, error));
    return add_file(file, file->name, error);
}

static mmt_status open_folder(checkpoint *file, mmt_error *error) {
    static const char *const names[] = {"model.safetensors", "model.safetensors.index.json",
                                        "pytorch_model.bin", "pytorch_model.bin.index.json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!(file->name = arena_printf(&file->memory, "%s/%s", file->folder, names[i])))
            return FAIL_MEMORY(error);
        if (file_exists(file->name))
            return strstr(names[i], ".index.") ? open_index(file, names[i], error) : open_file(file, error);
    }
    error_at(error,
             FAIL(error, MMT_ERROR_FILE,
                  "the folder has no model.safetensors or pytorch_model.bin; name the weights file itself"),
             file->folder);
    return MMT_ERROR_FILE;
}

static const char *folder_of(const char *path, bool is_folder, arena *memory) {
    size_t length = strlen(path);
    while (!is_folder && length && path[length - 1] != '/')
        length--;
    while (length > 1 && path[length - 1] == '/')
        length--;
    return length ? arena_string(memory, path, length) : ".";
}

mmt_status checkpoint_open(const char *path, checkpoint *file, mmt_error *error) {
    *file = (checkpoint){.given_as_folder = file_is_folder(path)};
    file->name = arena_string(&file->memory, path, strlen(path));
    file->folder = folder_of(path, file->given_as_folder, &file->memory);
    if (!file->name || !file->folder)
        return FAIL_MEMORY(error);
    TRY(file->given_as_folder ? open_folder(file, error) : open_file(file, error));
    return sort_tensors(file, error);
}

mmt_status checkpoint_open_memory(byte_span bytes, checkpoint *file, mmt_error *error) {
    *file = (checkpoint){.name = "model in memory"};
    TRY(begin(file, 1, error));
    byte_source *source = &file->reader->sources[file->reader->source_count++];
    *source = (byte_source){.name = file->name, .descriptor = -1, .bytes = bytes.data, .size = bytes.size};
    TRY(add_source(file, source, error));
    return sort_tensors(file, error);
}

mmt_status checkpoint_open_random(uint64_t seed, const random_tensor *tensors, size_t count, checkpoint *file,
                                  mmt_error *error) {
    *file = (checkpoint){.name = "random model"};
    TRY(begin(file, 0, error));
    file->reader->value_limit = MAX_RANDOM_VALUES;
    tensor_storage storage = {.type = tensor_type_find(span_of("F32")), .seed = seed};
    for (const random_tensor *wanted = tensors; wanted < tensors + count; wanted++) {
        tensor described = {.name = wanted->name, .rank = wanted->rank};
        memcpy(described.shape, wanted->shape, sizeof described.shape);
        storage.centre = wanted->centre;
        storage.spread = wanted->spread;
        TRY(error_at(error, checkpoint_add(file, &described, &storage, error), file->name));
    }
    return sort_tensors(file, error);
}

mmt_status checkpoint_check_unchanged(const checkpoint *file, mmt_error *error) {
    for (size_t i = 0; file->reader && i < file->reader->source_count; i++) {
        const byte_source *source = &file->reader->sources[i];
        TRY(error_at(error, source_check_unchanged(source, error), source->name));
    }
    return MMT_OK;
}

void checkpoint_close(checkpoint *file) {
    for (size_t i = 0; file->reader && i < file->reader->source_count; i++)
        source_close(&file->reader->sources[i]);
    arena_free(&file->memory);
    *file = (checkpoint){0};
}
