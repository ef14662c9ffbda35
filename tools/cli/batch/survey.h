/* The first pass over a manifest, which counts it and finds what would make every item fail. */
#pragma once

#include "cli/common/job.h"
#include "cli/manifest/manifest.h"

/* A pipe has no first pass, and may bring anything. */
typedef struct survey {
    size_t total;
    uint32_t checksum;
    bool pictures, texts, captions, ids;
    bool present[COLUMN_COUNT], ambiguous[STAND_INS]; /* in any item */
} survey;

/* Leaves the manifest at its first item again. */
mmt_status survey_manifest(const job *work, manifest *list, survey *found, mmt_error *error);

/* Call it once the model is loaded. It lets other columns stand in for those that the model needs, and gives
 * one message in place of one for each item. */
mmt_status survey_check(const job *work, manifest *list, survey *found, mmt_error *error);
