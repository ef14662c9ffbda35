#include "text/ids.h"

#include "base/number.h"
#include "base/size.h"

#include <math.h>
#include <stdio.h>

mmt_status id_check(double id, size_t vocab_size, mmt_error *error) {
    const size_t rows = size_min(vocab_size, INT32_MAX);
    if (id != floor(id))
        return FAIL(error, MMT_ERROR_INPUT, "%s is not a whole number, so it is no id",
                    number_format(id, 15).text);
    if (id < 0 || id >= (double)rows)
        return FAIL(error, MMT_ERROR_INPUT, "id %s is outside the model's vocabulary (0 to %td)",
                    number_format(id, 15).text, (ptrdiff_t)rows - 1);
    return MMT_OK;
}

mmt_status id_check_at(double id, size_t index, size_t vocab_size, mmt_error *error) {
    const mmt_status status = id_check(id, vocab_size, error);
    if (status == MMT_OK)
        return status;
    char place[32];
    snprintf(place, sizeof place, "index %zu", index);
    return error_at(error, status, place);
}
