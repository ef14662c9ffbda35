/* Which of a manifest's columns means what. */
#pragma once

#include "cli/manifest/lines.h"

typedef enum column {
    COLUMN_IMAGE,
    COLUMN_TEXT,
    COLUMN_TOKENS,
    COLUMN_MASK,
    COLUMN_ID,
    COLUMN_LABEL,
    /* Under a name that data sets use. Each stands in for one of the first two, where a job needs it. */
    COLUMN_OTHER_IMAGE,
    COLUMN_OTHER_TEXT,
    COLUMN_COUNT
} column;

enum { OWN_COLUMNS = COLUMN_OTHER_IMAGE, STAND_INS = COLUMN_COUNT - OWN_COLUMNS };

extern const char *const column_names[COLUMN_COUNT];

#define COLUMNS_HINT "Name the right ones with --columns image=NAME,text=NAME"

/* What --columns says. Zeros mean the usual names. */
typedef struct column_map {
    byte_span names[OWN_COLUMNS];
} column_map;

/* `text` is such as "image=file,text=alt", and must outlive the map. */
mmt_status column_map_parse(const char *text, column_map *map, mmt_error *error);

/* In any letter case. COLUMN_COUNT for a column that is not ours. */
column column_named(const column_map *map, byte_span name);
