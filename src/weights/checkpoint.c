#include "weights/checkpoint.h"

#include <stdlib.h>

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
    size_t count = 1, claimed = 1; /* an empty tensor's other sizes are a claim too */
    for (size_t i = 0; i < described->rank; i++) {
        count = size_mul(count, described->shape[i]);
        claimed = size_mul(claimed, size_max(described->shape[i], 1));
    }
    file->values = size_add(file->values, size_max(claimed, storage->extent));
    if (file->values > file->value_limit)
        return FAIL(error, MMT_ERROR_LIMIT, "with %.200s the tensors claim more than the limit of %zu values",
                    described->name, file->value_limit);
    if (file->tensor_count == MAX_TENSORS)
        return FAIL(error, MMT_ERROR_LIMIT, "more than the limit of %d tensors", MAX_TENSORS);

    tensor *tensors = arena_grow(&file->memory, file->tensors, &file->tensor_capacity, file->tensor_count + 1,
                                 sizeof *tensors);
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

mmt_status checkpoint_sort(checkpoint *file, mmt_error *error) {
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

mmt_status checkpoint_check_unchanged(const checkpoint *file, mmt_error *error) {
    for (size_t i = 0; i < file->source_count; i++) {
        const byte_source *source = &file->sources[i];
        TRY(error_at(error, source_check_unchanged(source, error), source->name));
    }
    return MMT_OK;
}

void checkpoint_close(checkpoint *file) {
    for (size_t i = 0; i < file->source_count; i++)
        source_close(&file->sources[i]);
    arena_free(&file->memory);
    *file = (checkpoint){0};
}
