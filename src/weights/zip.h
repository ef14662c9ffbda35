/* Where the members of a zip archive lie. Messages name no file. */
#pragma once

#include "weights/source.h"

typedef struct zip_member {
    const char *name;
    bool stored;         /* neither compressed nor encrypted */
    size_t offset, size; /* of its bytes, which are all inside the source */
} zip_member;

typedef struct zip_directory {
    zip_member *members; /* sorted by name */
    size_t count;
} zip_directory;

bool zip_recognise(byte_span start);

mmt_status zip_list(const byte_source *source, size_t max_members, arena *memory, zip_directory *directory,
                    mmt_error *error);

/* NULL if there is none. */
const zip_member *zip_find(const zip_directory *directory, const char *name);
