/* Checks on what callers pass in and get back. */
#include "api/api.h"

#include "base/number.h"

mmt_status read_sized(const void *given, void *known, size_t size, const char *type, mmt_error *error) {
    memset(known, 0, size);
    if (!given)
        return MMT_OK;
    size_t given_size;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size < sizeof given_size || given_size > 4096)
        return FAIL(error, MMT_ERROR_ARGUMENT,
                    "%s has a struct_size of %zu: start from its defaults function", type, given_size);
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return FAIL(error, MMT_ERROR_UNSUPPORTED,
                        "%s sets a field that libmmt " MMT_VERSION " does not know", type);
    memcpy(known, given, size_min(size, given_size));
    return MMT_OK;
}

mmt_status read_load_options(const mmt_load_options *given, mmt_load_options *options, mmt_error *error) {
    TRY(read_sized(given, options, sizeof *options, "mmt_load_options", error));
    if (options->setting_count)
        REQUIRE(options->settings, error);
    if ((unsigned)options->towers > MMT_TOWERS_TEXT)
        return FAIL(error, MMT_ERROR_ARGUMENT, "towers is %d, which is not an mmt_towers",
                    (int)options->towers);
    return MMT_OK;
}

mmt_status check_capacity(const float *out, size_t capacity, size_t needed, mmt_error *error) {
    if (capacity < needed || needed == SIZE_MAX || (needed && !out))
        return FAIL(error, MMT_ERROR_ARGUMENT, "the output has room for %zu floats, but %zu are needed",
                    out ? capacity : 0, needed);
    return MMT_OK;
}

mmt_status check_results(const workspace *work, matrix results, mmt_error *error) {
    if (work->exhausted)
        return FAIL_MEMORY(error);
    for (size_t row = 0; row < results.rows; row++)
        if (!all_finite(matrix_row(results, row), results.cols))
            return FAIL(error, MMT_ERROR_INPUT,
                        "the result is not finite: the input has NaN, infinity "
                        "or values so large that they overflow");
    return MMT_OK;
}
