/* The model that the command line asked for, with a session to run it. */
#pragma once

#include "cli/common/program.h"

typedef struct model_request {
    const char *path; /* NULL for a random model */
    size_t seed;
    mmt_load_options load; /* a program may add `towers` and `fingerprint` */
} model_request;

typedef struct engine {
    mmt_model *model;
    mmt_session *session;
    const mmt_info *info;
} engine;

/* Names unknown tensors on stderr. Close the engine after a failure too. */
mmt_status engine_open(engine *loaded, const model_request *request, mmt_error *error);
void engine_close(engine *loaded);

/* The value of a setting that is in force, or NULL. */
const char *engine_setting(const engine *loaded, const char *name);

/* `count` different inputs that fit the model: ready pixels and up to `tokens` ids, as far as it reads them.
 * A model that reads one at a time gets pictures. They last until the program ends. */
mmt_input *made_up_inputs(const mmt_info *info, size_t count, size_t tokens);
