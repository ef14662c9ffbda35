/* Binds a checkpoint's tensors to layers, and settings to values.
 *
 * The first failure sticks, and after it every function does nothing and returns something harmless (a size
 * is never 0). A family's `load` so reads as a list of what it needs. Binding only checks shapes and reserves
 * memory; loader_read then reads and packs everything, on several threads. */
#pragma once

#include "models/model.h"
#include "weights/settings.h"

typedef enum tensor_role { ROLE_UNKNOWN, ROLE_PARAMETER, ROLE_BUFFER } tensor_role;

struct loader {
    checkpoint *file;
    const mmt_load_options *options;
    const kernel_table *kernels;
    const signature *kind;
    arena *memory, *values; /* the model's own */
    const char *prefix;     /* of the network's tensors */
    size_t owner_length;    /* how much of it names their dict */
    const char *scope;      /* what names are relative to; at first the prefix */
    settings settings;
    bool consulted[SETTING_COUNT];
    tensor_role *roles; /* [file->tensor_count] */
    struct read_job *jobs, **last_job;
    uint64_t fingerprint; /* of the values read, if the options ask for one */
    arena scratch;        /* gone when loading ends */
    mmt_status status;
    mmt_error *error;
};

/* Finds which of `kinds` the file holds, and where, and applies the caller's settings. */
void loader_begin(loader *load, const signature *const *kinds, size_t count);

/* Refuses unknown tensors inside our modules and settings that nothing used, then reads what was bound. */
void loader_read(loader *load);

/* Frees the loader's scratch, and returns the status that stuck. */
mmt_status loader_end(loader *load);

/* The message is put after the file's name. */
void loader_fail(loader *load, mmt_status status, const char *format, ...) PRINTF_LIKE(3);

/* Runs a call that takes load->error, unless loading has failed. */
#define LOADER_TRY(load, call) ((void)((load)->status == MMT_OK && ((load)->status = (call)) != MMT_OK))

/* Fails if `allocation` is NULL; says whether loading goes on. */
bool loader_have(loader *load, const void *allocation);

/* A name made by printf. */
#define NAME(load, ...) loader_text(load, arena_printf(&(load)->scratch, __VA_ARGS__))
const char *loader_text(loader *load, const char *text);

/* ---- Settings ---- */

/* Whether the setting has a value, after `fallback` (which may be NULL) was offered as its default. */
bool loader_setting(loader *load, setting_id id, const char *fallback);
size_t loader_choice(loader *load, setting_id id, const char *fallback);
bool loader_caller_gave(const loader *load, setting_id id);

/* Returns `size`, which the tensors show, and which the setting must then equal. */
size_t loader_agree(loader *load, setting_id id, size_t size);

/* ---- Tensors ---- */

typedef struct tensor_shape {
    size_t rank, sizes[MMT_MAX_RANK];
} tensor_shape;

#define SHAPE(...) ((tensor_shape){COUNT_OF(((size_t[]){__VA_ARGS__})), {__VA_ARGS__}})

/* NULL if there is none. */
const tensor *loader_find(loader *load, const char *name);

/* One size of a tensor that must exist with this rank. */
size_t tensor_size(loader *load, const char *name, size_t rank, size_t axis);

/* Tensors whose names start so belong to the network, but are not needed. */
void loader_skip(loader *load, const char *start, tensor_role role);

/* The tensor as a matrix with a column for each place along its last axis. */
matrix bind_tensor(loader *load, const char *name, tensor_shape shape);

/* `stem` is a name less "weight" or "bias", and so usually ends in a dot. */
norm_layer bind_norm(loader *load, const char *stem, size_t dim, float eps);

enum bind_flags {
    BIND_NO_BIAS = 1,
    BIND_FLOATS = 2,    /* whatever the precision: for layers so small that rounding them saves nothing */
    BIND_TRANSPOSED = 4 /* of a slice: its rows become the inputs, and it has no bias */
};

/* The weight's first axis is the outputs; the others together are the inputs. */
void bind_linear(loader *load, linear_layer *layer, const char *stem, tensor_shape shape, unsigned flags);

/* The same in two steps: up to three weights of this shape stacked, and then any slices of their rows. */
typedef struct read_job weight_stack;
weight_stack *bind_stack(loader *load, const char *const *stems, size_t count, tensor_shape shape,
                         unsigned flags);
void bind_slice(loader *load, weight_stack *stack, linear_layer *layer, size_t first, size_t rows,
                unsigned flags);
