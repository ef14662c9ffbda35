#include "base/cpu.h"

#include "base/file.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>

#if defined(__x86_64__)
#include <cpuid.h>

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* The compiler's own check knows the features of only some vendors. */
static unsigned ask_processor(void) {
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6, AVX_VNNI = 1 << 4, ZEN = 0x17 };
    unsigned version, b, c, d, vendor, more, saved, features = 0;
    if (!__get_cpuid(1, &version, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_FMA) ||
        !__get_cpuid_count(7, 0, &more, &b, &c, &d))
        return 0;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0)); /* which registers the operating system saves */
    if (has_all(saved, YMM_STATE) && b & bit_AVX2)
        features |= CPU_AVX2;
    if (has_all(saved, ZMM_STATE) && has_all(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL))
        features |= CPU_AVX512;
    if (c & bit_AVX512VNNI)
        features |= CPU_VNNI;
    if (more && __get_cpuid_count(7, 1, &more, &b, &c, &d) && more & AVX_VNNI)
        features |= CPU_AVX_VNNI;
    __cpuid(0, more, vendor, c, d);
    if (vendor == signature_AMD_ebx && (version >> 8 & 0xF) + (version >> 20 & 0xFF) >= ZEN)
        features |= CPU_ADD_PIPES;
    return features;
}
#endif

unsigned cpu_features(void) {
    unsigned features = 0;
#if defined(__x86_64__)
    static atomic_uint known = UINT_MAX; /* in a virtual machine, asking takes microseconds */
    if ((features = known) == UINT_MAX)
        known = features = ask_processor();
#elif defined(__aarch64__)
    features |= CPU_NEON;
    if (system_has_byte_products())
        features |= CPU_NEON_DOT;
#endif
    return features;
}

/* The content of a small file, or "" if it can't be read. */
static const char *read_or_empty(arena *memory, const char *path) {
    byte_span content;
    return path && file_read(path, 1 << 16, memory, &content, NULL) == MMT_OK ? (const char *)content.data
                                                                              : "";
}

/* Version 2 has "QUOTA PERIOD" in one file, version 1 a file each. No quota reads "max" or -1. */
static size_t group_quota(arena *memory, const char *root, const char *group) {
    char *rest = NULL;
    long quota = strtol(read_or_empty(memory, arena_printf(memory, "%s%s/cpu.max", root, group)), &rest, 10);
    const char *period_text = rest;
    if (quota <= 0) {
        const char *path = arena_printf(memory, "%s/cpu%s/cpu.cfs_quota_us", root, group);
        quota = strtol(read_or_empty(memory, path), NULL, 10);
        period_text = read_or_empty(memory, arena_printf(memory, "%s/cpu%s/cpu.cfs_period_us", root, group));
    }
    const long period = strtol(period_text, NULL, 10);
    return quota > 0 && period > 0 ? divide_up((size_t)quota, (size_t)period) : SIZE_MAX;
}

size_t cpu_quota(const char *membership, const char *root) {
    arena memory = {0};
    size_t least = SIZE_MAX;
    char *lines = arena_printf(&memory, "%s", read_or_empty(&memory, membership));
    for (char *line; lines && (line = strtok_r(lines, "\n", &lines));) {
        char *group = strchr(line, '/');
        if (!group || !(strstr(line, "::/") || strstr(line, "cpu:/") || strstr(line, "cpu,")))
            continue;
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            least = size_min(least, group_quota(&memory, root, group));
        }
    }
    arena_free(&memory);
    return least;
}

size_t cpu_count(void) {
    const size_t count = system_processors();
    return count > 1 ? size_min(count, cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup")) : 1;
}
