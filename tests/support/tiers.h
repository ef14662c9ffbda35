/* Every back end and precision that this machine runs. */
#pragma once

#include "kernels/kernels.h"
#include "support/support.h"

/* Ends with a table whose backend is NULL. It has plain AVX-512 floats even where "avx512" means paired ones.
 */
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
