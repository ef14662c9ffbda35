/* The files of a model, as far as they are needed before its family is known. */
#pragma once

#include "base/json.h"
#include "weights/open.h"

typedef struct model_files {
    checkpoint weights;
    const char *folder; /* where the config and the other companions would lie; NULL if there is none */
    bool given_as_folder;
    json_t *config;         /* NULL if there is none */
    const char *top_folder; /* which has modules.json, and may hold `folder` */
    json_t *modules; /* sentence-transformers' list of steps, the first of which is the network; or NULL */
    arena memory;
} model_files;

/* Fills zeroed `files`. Whatever it returns, end with model_files_close. */
mmt_status model_files_open(const char *path, model_files *files, mmt_error *error);
void model_files_close(model_files *files);

/* Without its adapter a base model loads, and gives plausible vectors that are not the ones wanted. */
mmt_status refuse_adapter(const char *folder, arena *memory, mmt_error *error);
