/* What this machine can run, and how much of it the process may use. */
#pragma once

#include <stddef.h>

enum cpu_feature {
    CPU_AVX2 = 1 << 0,      /* with FMA */
    CPU_AVX512 = 1 << 1,    /* F, BW, DQ and VL */
    CPU_VNNI = 1 << 2,      /* AVX-512 integer dot products */
    CPU_ADD_PIPES = 1 << 3, /* vector additions run beside multiply-adds, on pipes of their own */
    CPU_NEON = 1 << 4,
    CPU_NEON_DOT = 1 << 5, /* dot products of bytes */
    CPU_AVX_VNNI = 1 << 6, /* integer dot products without AVX-512 */
};

/* Features that both the processor and the operating system support. */
unsigned cpu_features(void);

/* CPUs in the affinity mask, or the cgroup's quota rounded up if that is less. */
size_t cpu_count(void);

/* The tightest quota, in CPUs, of the groups in `membership` (as /proc/self/cgroup) and their parents under
 * `root` (as /sys/fs/cgroup). SIZE_MAX if there is none. */
size_t cpu_quota(const char *membership, const char *root);

/* One turn of a busy wait. */
static inline void cpu_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}
