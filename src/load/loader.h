/* The state of one load, and the settings as a family consults them.
 *
 * The first failure sticks, and after it every function in this folder does nothing and returns something
 * harmless (a size is never 0). A family's `load` so reads as a list of what it needs. */
#pragma once

#include "kernels/kernels.h"
#include "settings/processor.h"
#include "text/tokenizer.h"
#include "weights/checkpoint.h"

/* How a kind of network is recognised in a file. Names are relative to its prefix, and lists end in NULL. */
typedef struct signature {
    const char *name;
    /* A network of this kind has at least one of these tensors. If several kinds match at one prefix, the
     * first in the list wins. */
    const char *const *anchors;
    const char *const *modules; /* starts of names: any unused tensor under one of these is an error */
    const char *if_edited;      /* NULL, or what to add to the message about a missing tensor */
} signature;

typedef enum tensor_role {
    ROLE_UNKNOWN,
    ROLE_RUN,
    ROLE_PARAMETER, /* not run, but counted among the model's parameters */
    ROLE_ASIDE      /* known to be no part of the vector */
} tensor_role;

typedef struct loader {
    checkpoint *file;
    const mmt_load_options *options;
    const kernel_table *kernels;
    arena *memory, *values; /* the model's own: its names and tables, and its tensors */
    mmt_info *info;         /* each part adds its sizes */
    mmt_error *error;

    const signature *kind;
    const char *prefix;         /* of the network's tensors */
    size_t owner_length;        /* how much of it names their dict */
    const char *scope;          /* what names are relative to; at first the prefix */
    tensor_role *roles;         /* [file->tensor_count] */
    size_t widths[TOWER_COUNT]; /* of the encoders that were loaded */
    struct read_job *jobs, **last_job;
    uint64_t fingerprint; /* of the values read, if the options ask for one */

    settings settings;
    bool consulted[SETTING_COUNT];
    bool at_default[SETTING_COUNT];
    const char *folder;                /* of the model's companion files; NULL if it has none */
    const processor_class *processors; /* the classes that those files may name */
    const tokenizer_class *tokenizers;

    arena scratch; /* gone when loading ends */
    mmt_status status;
} loader;

/* Call it once the first seven fields are set. It applies the caller's settings. */
void loader_begin(loader *load);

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

/* The same for a setting that is never guessed: having no value is a failure. `what` is a noun phrase. */
bool loader_require(loader *load, setting_id id, const char *fallback, const char *what);

/* Whether the setting is "yes". */
bool loader_flag(loader *load, setting_id id, const char *fallback);

typedef struct choice {
    const char *word;
    int value;
} choice;

#define CHOICES(...) ((const choice[]){__VA_ARGS__, {NULL, -1}})

/* Returns the value that goes with the setting's word, or -1 if the setting has none. Loading fails if the
 * word is not among the choices. */
int loader_choice(loader *load, setting_id id, const char *fallback, const choice *choices);

/* Gives the setting a value, unless it has one. */
void loader_offer(loader *load, setting_id id, const char *value, const char *origin);

/* Returns `size`, which the tensors show, and which the setting must then equal. */
size_t loader_agree(loader *load, setting_id id, size_t size);
