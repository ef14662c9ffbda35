/* Fixtures that are checkpoints: the metadata's "cases" is a JSON object, and a case's tensors start with its
 * name. */
#pragma once

#include "support/expected.h"
#include "weights/open.h"

#include <math.h>

#define OPERATORS DATA_DIR "/operators/"

typedef struct case_tensor {
    float *values; /* NULL if there is no such tensor */
    size_t rank, shape[MMT_MAX_RANK], count;
} case_tensor;

/* The caller releases it. */
static inline json_t *cases_open(const char *path, checkpoint *file) {
    mmt_error error;
    assert_ok(checkpoint_open(path, file, &error));
    assert_int_equal(file->metadata_count, 1);
    json_t *cases = json_loads(file->metadata->value, 0, NULL);
    assert_true(json_object_size(cases) > 10);
    return cases;
}

static inline case_tensor case_read(const checkpoint *file, const char *name, const char *part) {
    const tensor *source =
        checkpoint_find(file, arena_printf(test_memory(), "%s%s%s", name, *name ? "." : "", part));
    if (!source)
        return (case_tensor){0};
    case_tensor read = {ARENA_NEW(test_memory(), float, source->count), source->rank, {0}, source->count};
    memcpy(read.shape, source->shape, sizeof read.shape);
    mmt_error error;
    assert_ok(tensor_read(source, read.values, &error));
    return read;
}

/* Holds the relative L2 error to a bound, and names the case if it is past it. Zeros must be exact. */
static inline void case_check(const char *name, const char *backend, const float *actual,
                              case_tensor expected, double bound) {
    double difference = 0, size = 0;
    for (size_t i = 0; i < expected.count; i++) {
        const double value = expected.values[i];
        difference += (actual[i] - value) * (actual[i] - value);
        size += value * value;
    }
    assert_true(expected.count > 0);
    if (!(difference <= bound * bound * size))
        fail_msg("%s on %s: error %g, bound %g", name, backend, sqrt(difference / size), bound);
}
