/* What torch.save writes: a zip archive of one folder, with a pickle in data.pkl whose tensors are views of
 * the storages in data/. */
#include "base/span.h"
#include "weights/format.h"
#include "weights/pickle.h"
#include "weights/zip.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MAX_PICKLE_BYTES = 256 << 20,
    MAX_DEPTH = 32,
    MAX_NAME = 1024,
    SPARE_STEPS = 1 << 20, /* beyond one a byte of the pickle, for dicts that are reached more than once */
};

typedef struct archive {
    const byte_source *source;
    zip_directory directory;
    byte_span folder; /* with its slash */
} archive;

/* A search of the pickle for tensors. */
typedef struct search {
    const archive *zip;
    checkpoint *file;
    bool enter_modules;
    size_t steps_left;
    const pickle_object *parents[MAX_DEPTH];
    size_t depth;
    char name[MAX_NAME];
    mmt_error *error;
} search;

/* How much of the search's name leads to a value. */
typedef struct place {
    size_t length, owner_length;
    bool in_module;
} place;

static const zip_member *find_member(const archive *zip, const char *kind, byte_span key) {
    char name[MAX_NAME];
    snprintf(name, sizeof name, "%.*s%s%.*s", (int)zip->folder.size, (const char *)zip->folder.data, kind,
             (int)size_min(key.size, MAX_NAME), (const char *)key.data);
    return zip_find(&zip->directory, name);
}

/* ---- One tensor ---- */

/* The name of one of PyTorch's own functions, classes or dtypes; otherwise empty. */
static byte_span torch_name(pickle_value global) {
    const byte_span module = pickle_text(pickle_item(global, 0));
    const bool is_torch = span_is(module, "torch") || span_starts_with(module, "torch.");
    return global.kind == PICKLE_GLOBAL && is_torch ? pickle_text(pickle_item(global, 1)) : span_of("");
}

static bool read_size(pickle_value value, size_t *size) {
    *size = (size_t)value.integer;
    return value.kind == PICKLE_INTEGER && value.integer >= 0;
}

static bool read_sizes(pickle_value tuple, size_t count, size_t *sizes) {
    bool valid = tuple.kind == PICKLE_TUPLE && tuple.size == count;
    for (size_t i = 0; valid && i < count; i++)
        valid = read_size(tuple.items[i], &sizes[i]);
    return valid;
}

static void measure_view(const tensor *view, tensor_storage *storage) {
    size_t dense_stride = 1;
    storage->extent = 1;
    for (size_t axis = view->rank; axis--; dense_stride = size_mul(dense_stride, view->shape[axis])) {
        if (!view->shape[axis]) {
            storage->extent = 0;
            storage->strided = false;
            return;
        }
        storage->strided |= view->shape[axis] > 1 && storage->stride[axis] != dense_stride;
        storage->extent = size_add(storage->extent, size_mul(view->shape[axis] - 1, storage->stride[axis]));
    }
}

/* `arguments` begin (storage, offset, shape, strides). The storage's id is ("storage", class, key, ...). */
static mmt_status add_view(search *walk, place at, pickle_value arguments, const tensor_type *type) {
    const pickle_value id = pickle_item(pickle_item(arguments, 0), 0), shape = pickle_item(arguments, 2);
    tensor view = {.name = walk->name, .owner_length = at.owner_length, .rank = shape.size};
    tensor_storage storage = {.source = walk->zip->source, .type = type};
    size_t first;
    TRY(check_rank(view.name, view.rank, walk->error));
    if (!read_size(pickle_item(arguments, 1), &first) || !read_sizes(shape, view.rank, view.shape) ||
        !read_sizes(pickle_item(arguments, 3), view.rank, storage.stride))
        return FAIL(walk->error, MMT_ERROR_FORMAT, "tensor %.200s has no valid offset, shape and strides",
                    view.name);
    const zip_member *member = find_member(walk->zip, "data/", pickle_text(pickle_item(id, 2)));
    if (!member || !member->stored)
        return FAIL(walk->error, MMT_ERROR_FORMAT, "the values of tensor %.200s are %s", view.name,
                    member ? "compressed; load the file in PyTorch and save it again" : "missing");
    measure_view(&view, &storage);
    const size_t width = type->bits / 8;
    if (storage.extent && size_add(first, storage.extent) > member->size / width)
        return FAIL(walk->error, MMT_ERROR_FORMAT, "tensor %.200s reaches past the end of its storage",
                    view.name);
    storage.offset = member->offset + first * width;
    return checkpoint_add(walk->file, &view, &storage, walk->error);
}

/* Looks through the calls that make a tensor a Parameter, give it a class or attributes, or move it. */
static void unwrap(pickle_value *function, pickle_value *arguments) {
    enum { MOST_WRAPPERS = 4 };
    for (int i = 0; i < MOST_WRAPPERS; i++) {
        const byte_span name = torch_name(*function);
        const pickle_value inner = pickle_item(*arguments, 0);
        if (span_starts_with(name, "_rebuild_from_type")) {
            *function = inner;
            *arguments = pickle_item(*arguments, 2);
        } else if (inner.kind == PICKLE_OBJECT && (span_starts_with(name, "_rebuild_parameter") ||
                                                   span_is(name, "_rebuild_device_tensor_from_cpu_tensor"))) {
            *function = inner.object->function;
            *arguments = inner.object->arguments;
        }
    }
}

/* NULL unless the call makes a dense tensor whose values are those in its storage. */
static const tensor_type *dense_type(byte_span function, pickle_value arguments) {
    if (span_is(function, "_rebuild_tensor_v3"))
        return tensor_type_find(torch_name(pickle_item(arguments, 6)));
    const bool negated = pickle_item(arguments, 6).kind == PICKLE_OBJECT; /* or conjugated, lazily */
    if (!span_is(function, "_rebuild_tensor_v2") || negated)
        return NULL;
    const pickle_value id = pickle_item(pickle_item(arguments, 0), 0);
    return tensor_type_find(torch_name(pickle_item(id, 1)));
}

static mmt_status add_tensor(search *walk, place at, const pickle_object *call) {
    pickle_value function = call->function, arguments = call->arguments;
    unwrap(&function, &arguments);
    const byte_span maker = torch_name(function);
    const tensor_type *type = dense_type(maker, arguments);
    if (type && type->torch_name)
        return add_view(walk, at, arguments, type);
    const char *dot = strrchr(walk->name, '.');
    if (!dot || strcmp(dot, ".weight") != 0)
        return MMT_OK;
    return FAIL(walk->error, MMT_ERROR_UNSUPPORTED,
                "tensor %.200s is not a plain dense tensor (%.*s makes it); save ordinary weights",
                walk->name, (int)size_min(maker.size, 100), (const char *)maker.data);
}

/* ---- The search ---- */

/* Adds a key and a dot to the name. False if the key can't be part of one. */
static bool extend_name(search *walk, pickle_value key, size_t *length) {
    char digits[24];
    byte_span text = pickle_text(key);
    if (key.kind == PICKLE_INTEGER) {
        snprintf(digits, sizeof digits, "%" PRId64, key.integer);
        text = span_of(digits);
    }
    if (!text.size || *length + text.size >= MAX_NAME || memchr(text.data, 0, text.size))
        return false;
    memcpy(walk->name + *length, text.data, text.size);
    *length += text.size;
    walk->name[(*length)++] = '.';
    return true;
}

static mmt_status spend(search *walk, size_t steps) {
    if (steps > walk->steps_left)
        return FAIL(walk->error, MMT_ERROR_LIMIT, "its dicts refer to one another too often to be searched");
    walk->steps_left -= steps;
    return MMT_OK;
}

/* A quantised layer saves its weight and bias as one tuple. */
static bool is_quantised_layer(pickle_value value) {
    const pickle_value weight = pickle_item(value, 0);
    return weight.kind == PICKLE_OBJECT && span_is(torch_name(weight.object->function), "_rebuild_qtensor");
}

static mmt_status visit(search *walk, place at, const pickle_object *object);

static mmt_status visit_entries(search *walk, place at, const pickle_object *dict) {
    TRY(spend(walk, dict->entry_count));
    for (size_t i = 0; i < dict->entry_count; i += 2) {
        const pickle_value value = dict->entries[i + 1];
        if (is_quantised_layer(value))
            return FAIL(walk->error, MMT_ERROR_UNSUPPORTED, "a quantised model; save it before quantising");
        place inner = {at.length, at.in_module ? at.owner_length : at.length, at.in_module};
        if (value.kind == PICKLE_OBJECT && extend_name(walk, dict->entries[i], &inner.length))
            TRY(visit(walk, inner, value.object));
    }
    return MMT_OK;
}

/* A pickled nn.Module has its state_dict spread over three attributes. */
static mmt_status visit_module(search *walk, place at, pickle_value attributes) {
    static const char *const parts[] = {"_parameters", "_buffers", "_modules"};
    TRY(spend(walk, attributes.object->entry_count));
    at = (place){at.length, at.in_module ? at.owner_length : at.length, true};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const pickle_value part = pickle_lookup(attributes, parts[i]);
        if (part.kind == PICKLE_OBJECT)
            TRY(visit_entries(walk, at, part.object));
    }
    return MMT_OK;
}

static bool may_enter(const search *walk, const pickle_object *object) {
    for (size_t i = 0; i < walk->depth; i++)
        if (walk->parents[i] == object)
            return false;
    return walk->depth < MAX_DEPTH;
}

static mmt_status visit(search *walk, place at, const pickle_object *object) {
    if (span_starts_with(torch_name(object->function), "_rebuild_")) {
        if (!at.length) /* the file is one tensor */
            return MMT_OK;
        walk->name[at.length - 1] = '\0';
        return add_tensor(walk, at, object);
    }
    if (!may_enter(walk, object))
        return MMT_OK;
    walk->parents[walk->depth++] = object;
    TRY(visit_entries(walk, at, object));
    if (walk->enter_modules && object->state.kind == PICKLE_OBJECT)
        TRY(visit_module(walk, at, object->state));
    walk->depth--;
    return MMT_OK;
}

static bool has_dict(pickle_value root, const char *key) {
    const pickle_value value = pickle_lookup(root, key);
    return value.kind == PICKLE_OBJECT && value.object->entry_count;
}

/* Beside what is named as the state_dict, modules are settings or untrained templates. Beside any other dict,
 * such as an EMA copy, a module may be the model. */
static mmt_status find_tensors(const archive *zip, byte_span pickle, checkpoint *file, arena *scratch,
                               mmt_error *error) {
    pickle_value root;
    TRY(pickle_parse(pickle, scratch, &root, error));
    if (root.kind != PICKLE_OBJECT)
        return MMT_OK;
    search walk = {.zip = zip,
                   .file = file,
                   .enter_modules = !has_dict(root, "state_dict") && !has_dict(root, "model_state_dict"),
                   .steps_left = 2 * pickle.size + SPARE_STEPS,
                   .error = error};
    return visit(&walk, (place){0}, root.object);
}

/* ---- The archive ---- */

static bool mentions(const zip_directory *directory, const char *words) {
    for (size_t i = 0; i < directory->count; i++)
        if (strstr(directory->members[i].name, words))
            return true;
    return false;
}

static mmt_status refuse_archive(const zip_directory *directory, mmt_error *error) {
    const char *first = directory->members[0].name;
    if (strstr(first, ".npy"))
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "a NumPy .npz archive; save the weights with torch.save");
    if (mentions(directory, "archive_format") || mentions(directory, "serialized_exported_program"))
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "from torch.export; in PyTorch, torch.save(torch.export.load(old).state_dict, new)");
    if (mentions(directory, "/.data/serialization_id"))
        return FAIL(error, MMT_ERROR_FORMAT, "unfinished: torch.save failed before it wrote any tensor");
    return FAIL(error, MMT_ERROR_UNSUPPORTED,
                "a zip archive that torch.save did not write (it holds %.200s); unpack it first", first);
}

static const zip_member *find_pickle(archive *zip) {
    for (size_t i = 0; i < zip->directory.count; i++) {
        const char *name = zip->directory.members[i].name, *slash = strchr(name, '/');
        if (slash && strcmp(slash, "/data.pkl") == 0) {
            zip->folder = (byte_span){(const uint8_t *)name, (size_t)(slash + 1 - name)};
            return &zip->directory.members[i];
        }
    }
    return NULL;
}

static mmt_status check_byte_order(const archive *zip, mmt_error *error) {
    const zip_member *member = find_member(zip, "byteorder", span_of(""));
    char letter = 'l';
    if (member && member->stored && member->size)
        TRY(source_read(zip->source, member->offset, 1, &letter, error));
    if (letter != 'l')
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "saved on a big-endian machine; load it in PyTorch on this one and save it again");
    return MMT_OK;
}

mmt_status torch_read(const byte_source *source, checkpoint *file, arena *scratch, mmt_error *error) {
    enum { OTHER_MEMBERS = 100 };
    archive zip = {.source = source};
    TRY(zip_list(source, MAX_TENSORS + OTHER_MEMBERS, scratch, &zip.directory, error));
    const zip_member *member = find_pickle(&zip);
    if (!member)
        return refuse_archive(&zip.directory, error);
    if (find_member(&zip, "constants.pkl", span_of("")))
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "a TorchScript program; with the PyTorch that wrote it, "
                    "torch.save(torch.jit.load(old).state_dict(), new)");
    if (!member->stored)
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "compressed after torch.save wrote it; in PyTorch, torch.save(torch.load(old), new)");
    if (member->size > MAX_PICKLE_BYTES)
        return FAIL(error, MMT_ERROR_LIMIT, "its pickle has %zu bytes, and the limit is %d", member->size,
                    MAX_PICKLE_BYTES);
    TRY(check_byte_order(&zip, error));
    byte_span pickle;
    TRY(source_load(source, member->offset, member->size, scratch, &pickle, error));
    return find_tensors(&zip, pickle, file, scratch, error);
}
