/* Picks the kernel table for a back end and a precision, from what this machine can run. */
#include "base/cpu.h"
#include "kernels/tiers.h"

#include <stdio.h>
#include <strings.h>

typedef struct tier {
    const char *backend, *precision;
    unsigned needs; /* cpu_feature bits */
    operand_format format;
    void (*fill)(operand_format format, kernel_table *table); /* NULL for blas */
} tier;

/* Best first: "auto" takes the first that works. */
static const tier tiers[] = {
#if defined(__x86_64__)
    {"avx512", "f32", CPU_AVX512 | CPU_ADD_PIPES, FORMAT_PAIRED, kernels_avx512},
    {"avx512", "f32", CPU_AVX512, FORMAT_F32, kernels_avx512},
    {"avx512", "i16", CPU_AVX512 | CPU_VNNI, FORMAT_I16, kernels_avx512},
    {"avx512", "i8", CPU_AVX512 | CPU_VNNI, FORMAT_I8, kernels_avx512},
    {"avx2", "f32", CPU_AVX2, FORMAT_F32, kernels_avx2},
    {"avx2", "i16", CPU_AVX2, FORMAT_I16, kernels_avx2},
    {"avx2", "i8", CPU_AVX2, FORMAT_I8, kernels_avx2},
#elif defined(__aarch64__)
    {"neon", "f32", CPU_NEON, FORMAT_F32, kernels_neon},
    {"neon", "i16", CPU_NEON, FORMAT_I16, kernels_neon},
    {"neon", "i8", CPU_NEON | CPU_NEON_DOT, FORMAT_I8, kernels_neon},
#endif
    {"blas", "f32", 0, FORMAT_F32, NULL},
    {"generic", "f32", 0, FORMAT_F32, kernels_generic},
};

static bool runs_here(const tier *candidate) {
    return (cpu_features() & candidate->needs) == candidate->needs;
}

static bool is_one_of(const char *name, const char *const *names) {
    while (*names && strcasecmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

static mmt_status fill_table(const tier *chosen, kernel_table *table, mmt_error *error) {
    const tier *own = chosen; /* blas borrows everything but the products from the best of our own */
    for (const tier *next = tiers; !own->fill; next++)
        if (next->format == FORMAT_F32 && runs_here(next))
            own = next;
    own->fill(chosen->format, table);
    table->backend = chosen->backend;
    table->name = chosen->format == FORMAT_PAIRED ? "avx512-paired" : chosen->backend;
    table->precision = chosen->precision;
    return chosen->fill ? MMT_OK : kernels_use_blas(table, error);
}

static mmt_status fail_unavailable(const char *backend, const char *precision, mmt_error *error) {
    char list[256] = "";
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        char entry[32];
        snprintf(entry, sizeof entry, ", %s %s", tiers[i].backend, tiers[i].precision);
        if (runs_here(&tiers[i]) && !strstr(list, entry))
            strncat(list, entry, sizeof list - strlen(list) - 1);
    }
    return FAIL(error, MMT_ERROR_UNSUPPORTED,
                "this machine cannot run back end %s at precision %s; it has %s", backend, precision,
                list + 2);
}

mmt_status kernels_select(const char *backend, const char *precision, kernel_table *table, mmt_error *error) {
    backend = backend ? backend : "auto";
    precision = precision ? precision : "f32";
    if (!is_one_of(backend, (const char *[]){"auto", "avx512", "avx2", "neon", "generic", "blas", NULL}))
        return FAIL(error, MMT_ERROR_ARGUMENT,
                    "unknown back end \"%.40s\": expected auto, avx512, avx2, neon, generic or blas",
                    backend);
    if (!is_one_of(precision, (const char *[]){"f32", "i16", "i8", NULL}))
        return FAIL(error, MMT_ERROR_ARGUMENT, "unknown precision \"%.40s\": expected f32, i16 or i8",
                    precision);

    const bool any = strcasecmp(backend, "auto") == 0;
    for (const tier *next = tiers; next < tiers + COUNT_OF(tiers); next++) {
        if (!runs_here(next) || strcasecmp(precision, next->precision) != 0)
            continue;
        if (!any && strcasecmp(backend, next->backend) == 0)
            return fill_table(next, table, error);
        if (any && fill_table(next, table, NULL) == MMT_OK)
            return MMT_OK;
    }
    return fail_unavailable(backend, precision, error);
}
