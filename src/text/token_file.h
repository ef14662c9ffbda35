/* One sequence of ids, as people type it, Python prints it or NumPy saves it. */
#pragma once

#include "base/file.h"
#include "text/ids.h"
#include "text/text.h"

/* `name` is for messages, and may be NULL. A file holds no more ids than bytes. */
mmt_status token_file_parse(byte_span content, const char *name, const text_recipe *recipe, id_list *ids,
                            mmt_error *error);
