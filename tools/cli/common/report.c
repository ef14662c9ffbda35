#include "cli/common/report.h"

#include "cli/common/output.h"
#include "cli/common/values.h"

#include <inttypes.h>
#include <strings.h>

typedef struct fact {
    const char *key, *value;
    bool number;
} fact;

typedef struct report {
    const mmt_info *info;
    const fact *facts;
    size_t fact_count;
} report;

static fact number_fact(const char *key, size_t value) {
    return (fact){key, LASTING_TEXT("%zu", value), true};
}

static void put_shape(buffer *out, const mmt_tensor_info *tensor) {
    put_text(out, "[");
    for (size_t i = 0; i < tensor->rank; i++)
        put_format(out, "%s%zu", i ? ", " : "", tensor->shape[i]);
    put_text(out, "]");
}

static void put_member(buffer *out, const char *before, const char *key, const char *text) {
    put_format(out, "%s\"%s\": ", before, key);
    put_json_string(out, text);
}

static void put_json_report(buffer *out, const report *about) {
    const mmt_info *info = about->info;
    put_text(out, "{");
    for (const fact *row = about->facts; row < about->facts + about->fact_count; row++)
        put_format(out, row->number ? "\n  \"%s\": %s," : "\n  \"%s\": \"%s\",", row->key, row->value);
    put_text(out, "\n  \"labels\": [");
    for (size_t i = 0; i < info->classes; i++) {
        put_text(out, i ? ", " : "");
        put_json_string(out, info->labels[i]);
    }
    put_text(out, "],\n  \"settings\": {");
    for (size_t i = 0; i < info->setting_count; i++) {
        put_format(out, "%s\n    \"%s\": ", i ? "," : "", info->settings[i].name);
        put_member(out, "{", "value", info->settings[i].value);
        put_member(out, ", ", "origin", info->settings[i].origin);
        put_text(out, "}");
    }
    put_text(out, "\n  },\n  \"tensors\": [");
    for (size_t i = 0; i < info->tensor_count; i++) {
        put_member(out, i ? ",\n    {" : "\n    {", "name", info->tensors[i].name);
        put_member(out, ", ", "dtype", info->tensors[i].dtype);
        put_text(out, ", \"shape\": ");
        put_shape(out, &info->tensors[i]);
        put_format(out, ", \"unknown\": %s}", info->tensors[i].unknown ? "true" : "false");
    }
    put_text(out, "\n  ]\n}\n");
}

static void put_text_report(buffer *out, const report *about) {
    enum { LONGEST_VALUE = 60, LONGEST_NAME = 80 };
    const mmt_info *info = about->info;
    for (size_t i = 0; i < about->fact_count; i++)
        put_format(out, "%-12s %s\n", about->facts[i].key, about->facts[i].value);
    put_text(out, "\nsettings\n");
    for (const mmt_setting_info *row = info->settings; row < info->settings + info->setting_count; row++) {
        const bool cut = strlen(row->value) > LONGEST_VALUE;
        const char *value = cut ? LASTING_TEXT("%.*s...", LONGEST_VALUE, row->value) : row->value;
        put_printable(out, LASTING_TEXT("  %-16s %-20s (%s)", row->name, value, row->origin));
        put_text(out, "\n");
    }
    size_t width = 0;
    for (size_t i = 0; i < info->tensor_count; i++)
        width = size_max(width, size_min(strlen(info->tensors[i].name), LONGEST_NAME));
    put_text(out, info->tensor_count ? "\ntensors\n" : "");
    for (const mmt_tensor_info *row = info->tensors; row < info->tensors + info->tensor_count; row++) {
        put_printable(out, LASTING_TEXT("  %-*s  %-4s ", (int)width, row->name, row->dtype));
        put_shape(out, row);
        put_text(out, row->unknown ? "  (unknown, left alone)\n" : "\n");
    }
}

static const char *look_up(const report *about, const char *key) {
    for (size_t i = 0; i < about->fact_count; i++)
        if (strcasecmp(about->facts[i].key, key) == 0)
            return about->facts[i].value;
    for (size_t i = 0; i < about->info->setting_count; i++)
        if (strcasecmp(about->info->settings[i].name, key) == 0)
            return about->info->settings[i].value;
    for (size_t i = 0; mmt_setting_describe(i); i++)
        if (strcasecmp(mmt_setting_describe(i)->name, key) == 0)
            return "not set";
    return NULL;
}

/* Adds to *mismatches, so that one run shows them all. */
static mmt_status compare(const report *about, const char *expectation, const char **mismatches,
                          mmt_error *error) {
    char *key = LASTING_TEXT("%s", expectation), *expected = strchr(key, '=');
    if (!expected)
        return FAIL_USAGE(error, "--expect takes KEY=VALUE, not \"%s\"", expectation);
    *expected++ = '\0';
    for (char *gap = key; (gap = strchr(gap, '-'));)
        *gap = '_';
    const char *actual = look_up(about, key);
    if (!actual)
        return FAIL_USAGE(error, "--expect: \"%s\" is not a fact or setting that mmt-inspect shows", key);
    const bool square = strcasecmp(key, "image_size") == 0 && !strpbrk(expected, "xX");
    if (strcasecmp(actual, square ? LASTING_TEXT("%sx%s", expected, expected) : expected) != 0)
        *mismatches = LASTING_TEXT("%s%s%s is %s, expected %s", *mismatches, **mismatches ? "; " : "", key,
                                   actual, expected);
    return MMT_OK;
}

static mmt_status print_report(const report *about, bool json, mmt_error *error) {
    output out = {0};
    (json ? put_json_report : put_text_report)(&out.pending, about);
    mmt_status status = output_open(&out, NULL, error);
    if (status == MMT_OK)
        status = output_flush(&out, error);
    output_close(&out, false);
    return status;
}

static mmt_status run_made_up(const engine *loaded, size_t count, mmt_error *error) {
    enum { TOKENS = 8 };
    const size_t capacity = count * loaded->info->dim;
    mmt_error *errors = LASTING(mmt_error, count);
    const mmt_status status =
        mmt_embed(loaded->session, loaded->model, made_up_inputs(loaded->info, count, TOKENS), count,
                  LASTING(float, capacity), capacity, errors);
    for (size_t i = count; i-- > 0;)
        if (errors[i].status != MMT_OK)
            *error = errors[i];
    return status;
}

mmt_status inspect(const engine *loaded, bool json, const text_list *expected, mmt_error *error) {
    enum { INPUTS = 2 };
    TRY(run_made_up(loaded, INPUTS, error));
    const mmt_info *info = loaded->info;
    const fact facts[] = {
        {"family", info->family, false},
        number_fact("dim", info->dim),
        number_fact("depth", info->depth),
        number_fact("heads", info->heads),
        number_fact("vocab_size", info->vocab_size),
        number_fact("max_tokens", info->max_tokens),
        number_fact("channels", info->channels),
        {"image_size", LASTING_TEXT("%zux%zu", info->image_height, info->image_width), false},
        number_fact("classes", info->classes),
        number_fact("parameters", info->parameters),
        {"precision", info->precision, false},
        {"backend", info->backend, false},
        {"kernels", info->kernels, false},
        {"fingerprint", LASTING_TEXT("%016" PRIx64, info->fingerprint), false},
        {"output", LASTING_TEXT("%dx%zu", INPUTS, info->dim), false},
    };
    const report about = {info, facts, COUNT_OF(facts)};
    const char *mismatches = "";
    for (size_t i = 0; i < expected->count; i++)
        TRY(compare(&about, expected->items[i], &mismatches, error));
    TRY(print_report(&about, json, error));
    return *mismatches ? FAIL(error, MMT_ERROR_SETTING, "%s", mismatches) : MMT_OK;
}
