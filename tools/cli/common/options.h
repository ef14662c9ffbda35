/* The command line, from a table. A program lists its own options; those that choose a model, every setting,
 * --help and --version come with it. */
#pragma once

#include "cli/common/engine.h"

typedef struct text_list {
    const char **items;
    size_t count;
} text_list;

/* {"seconds", "S", "how long to measure", .real = &seconds}: exactly one destination is set. It keeps its
 * value unless the option is given. */
typedef struct option {
    const char *name;
    const char *value; /* what --help calls it; NULL for a flag */
    const char *help;
    char letter;
    bool *flag;
    const char **text;
    text_list *list; /* may be given many times */
    size_t *count;   /* a whole number from 0 */
    int *integer;
    double *real; /* above 0 */
} option;

typedef struct command {
    const char *usage; /* these two are whole lines, above and below the options in --help */
    const char *examples;
    const option *options;
    size_t option_count;
} command;

/* Call it first. It ends the program after --help, --version or bad usage. */
void command_parse(const command *program, int argc, char **argv, model_request *request);
