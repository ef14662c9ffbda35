/* Picks the kernel table for a back end and a precision, from what this machine can run. */
#include "base/cpu.h"
#include "kernels/tiers.h"

#include <stdio.h>
#include <strings.h>

typedef struct tier {
    const char *backend, *name;
    unsigned needs;      /* cpu_feature bits */
    unsigned precisions; /* a bit for each, in the order of PRECISIONS */
    bool paired;         /* "auto" takes these only where additions have pipes of their own */
    void (*fill)(operand_format format, kernel_table *table); /* NULL for blas */
} tier;

static const char *const PRECISIONS[] = {"f32", "i16", "i8"};
enum { F32 = 1, I16 = 2, I8 = 4, PAIRED = true, PLAIN = false };

/* Best first. A name and a precision fix the arithmetic, on any machine. */
static const tier tiers[] = {
#if defined(__x86_64__)
    {"avx512", "avx512-paired", CPU_AVX512, F32, PAIRED, kernels_avx512},
    {"avx512", "avx512-paired", CPU_AVX512 | CPU_VNNI, I16 | I8, PAIRED, kernels_avx512},
    {"avx512", "avx512-plain", CPU_AVX512, F32, PLAIN, kernels_avx512},
    {"avx512", "avx512-plain", CPU_AVX512 | CPU_VNNI, I16 | I8, PLAIN, kernels_avx512},
    {"avx2", "avx2-vnni-paired", CPU_AVX2 | CPU_AVX_VNNI, I16 | I8, PAIRED, kernels_vnni_avx2},
    {"avx2", "avx2-vnni-plain", CPU_AVX2 | CPU_AVX_VNNI, I16 | I8, PLAIN, kernels_vnni_avx2},
    {"avx2", "avx2-paired", CPU_AVX2, F32, PAIRED, kernels_avx2},
    {"avx2", "avx2-plain", CPU_AVX2, F32 | I16 | I8, PLAIN, kernels_avx2},
#elif defined(__aarch64__)
    {"neon", "neon", CPU_NEON, F32 | I16, PLAIN, kernels_neon},
    {"neon", "neon", CPU_NEON | CPU_NEON_DOT, I8, PLAIN, kernels_neon},
#endif
    {"blas", "blas", 0, F32, PLAIN, NULL},
    {"generic", "generic", 0, F32, PLAIN, kernels_generic},
};

static bool runs_here(const tier *candidate) {
    return (cpu_features() & candidate->needs) == candidate->needs;
}

static bool answers_to(const tier *candidate, const char *name) {
    const bool pays = !candidate->paired || cpu_features() & CPU_ADD_PIPES;
    return strcasecmp(name, candidate->name) == 0 ||
           (pays && (strcasecmp(name, "auto") == 0 || strcasecmp(name, candidate->backend) == 0));
}

static mmt_status fill_table(const tier *chosen, size_t precision, kernel_table *table, mmt_error *error) {
    const tier *own = chosen; /* blas borrows everything but the products from the best of our own */
    for (const tier *next = tiers; !own->fill; next++)
        if (next->precisions & F32 && runs_here(next))
            own = next;
    own->fill((operand_format)(2 * precision + chosen->paired), table);
    table->backend = chosen->backend;
    table->name = chosen->name;
    table->precision = PRECISIONS[precision];
    return chosen->fill ? MMT_OK : kernels_use_blas(table, error);
}

static mmt_status fail_unavailable(const char *backend, size_t precision, mmt_error *error) {
    char list[256] = "";
    for (const tier *next = tiers; next < tiers + COUNT_OF(tiers); next++)
        if (runs_here(next) && next->precisions >> precision & 1)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", *list ? ", " : "", next->name);
    return FAIL(error, MMT_ERROR_UNSUPPORTED,
                "this machine cannot run back end %s at precision %s; at that precision it has %s", backend,
                PRECISIONS[precision], *list ? list : "none");
}

const char *const KERNEL_NAMES[] = {"avx512-paired",
                                    "avx512-plain",
                                    "avx2-vnni-paired",
                                    "avx2-vnni-plain",
                                    "avx2-paired",
                                    "avx2-plain",
                                    "neon",
                                    "generic",
                                    "blas",
                                    NULL};

static bool is_one_of(const char *name, const char *const *names) {
    while (*names && strcasecmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

mmt_status kernels_select(const char *backend, const char *precision, kernel_table *table, mmt_error *error) {
    backend = backend ? backend : "auto";
    if (!is_one_of(backend, (const char *[]){"auto", "avx512", "avx2", NULL}) &&
        !is_one_of(backend, KERNEL_NAMES))
        return FAIL(error, MMT_ERROR_ARGUMENT,
                    "unknown back end \"%.40s\": expected auto, avx512, avx2, neon, generic, blas or a name "
                    "of kernels, such as avx2-plain",
                    backend);
    size_t wanted = 0;
    while (precision && strcasecmp(precision, PRECISIONS[wanted]) != 0)
        if (++wanted == COUNT_OF(PRECISIONS))
            return FAIL(error, MMT_ERROR_ARGUMENT, "unknown precision \"%.40s\": expected f32, i16 or i8",
                        precision);

    const bool any = strcasecmp(backend, "auto") == 0;
    for (const tier *next = tiers; next < tiers + COUNT_OF(tiers); next++) {
        if (!runs_here(next) || !(next->precisions >> wanted & 1) || !answers_to(next, backend))
            continue;
        const mmt_status status = fill_table(next, wanted, table, any ? NULL : error);
        if (status == MMT_OK || !any)
            return status;
    }
    return fail_unavailable(backend, wanted, error);
}
