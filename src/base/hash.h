/* A fast 64-bit hash. It tells data apart; it does not resist forgery. Fingerprints that users have stored
 * are made with it, so its values may never change. */
#pragma once

#include "base/size.h"

/* Folds bytes into a running hash. */
uint64_t hash_add(uint64_t hash, const void *bytes, size_t size);
