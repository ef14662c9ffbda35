#include "base/cpu.h"

#include "base/file.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

unsigned cpu_features(void) {
    unsigned features = 0;
#if defined(__x86_64__)
    /* These also check that the operating system saves the registers. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        features |= CPU_AVX2;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        features |= CPU_AVX512;
    if (__builtin_cpu_supports("avx512vnni"))
        features |= CPU_VNNI;
    if (__builtin_cpu_is("amd"))
        features |= CPU_ADD_PIPES;
#elif defined(__aarch64__)
    features |= CPU_NEON;
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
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
    for (char *line; (line = strsep(&lines, "\n"));) {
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
    cpu_set_t allowed;
    const long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                           : sysconf(_SC_NPROCESSORS_ONLN);
    return count > 1 ? size_min((size_t)count, cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup")) : 1;
}
