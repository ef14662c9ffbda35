/* Every back end and precision that this machine runs. */
#pragma once

#include "kernels/kernels.h"
#include "support/support.h"

/* Ends with a table whose backend is NULL. */
const kernel_table *test_tiers(void);

#define EACH_TIER(tier) for (const kernel_table *(tier) = test_tiers(); (tier)->backend; (tier)++)

/* The relative L2 error allowed in a model's vector. For i8 it is what a cosine of 0.995 allows. */
double precision_bound(const kernel_table *tier);

/* `settings` is NULL or ends with a NULL name; `tier` is NULL for the defaults. */
mmt_load_options test_options(const kernel_table *tier, const mmt_setting *settings);

/* A NULL path gives a random model. */
mmt_model *test_model(const char *path, const kernel_table *tier, const mmt_setting *settings);
mmt_session *test_session(size_t threads);

#define SETTINGS(...) ((const mmt_setting[]){__VA_ARGS__, {NULL, NULL}})

/* Random ready pixels and up to `ids` ids, as far as the model reads them. */
mmt_input test_input(const mmt_model *model, size_t ids);

/* A random model that is quick to run, yet has enough rows and columns to be shared among threads. */
#define SMALL_MODEL                                                                                          \
    SETTINGS({"dim", "72"}, {"mlp_dim", "200"}, {"depth", "2"}, {"heads", "3"}, {"image_size", "40"},        \
             {"patch_size", "4"})
