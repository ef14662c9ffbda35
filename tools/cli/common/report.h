/* What mmt-inspect says about a model. */
#pragma once

#include "cli/common/options.h"

/* Prints the report, then fails if any KEY=VALUE in `expected` does not hold. */
mmt_status inspect(const engine *loaded, bool json, const text_list *expected, mmt_error *error);
