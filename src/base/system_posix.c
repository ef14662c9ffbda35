#include "base/system.h"

#include "base/size.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/sysctl.h>
#include <xlocale.h>
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#else
#include <sys/auxv.h>
#endif

enum { LARGEST_TRANSFER = 1 << 30 }; /* macOS refuses more than 2 GiB */

#define UNINTERRUPTED(result, call)                                                                          \
    do                                                                                                       \
        (result) = (call);                                                                                   \
    while ((result) < 0 && errno == EINTR)

/* ---- Files ---- */

static int64_t ticks(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static bool take_facts(int result, const struct stat *about, file_facts *facts) {
    if (result != 0)
        return false;
    const mode_t mode = about->st_mode;
    *facts = (file_facts){S_ISREG(mode)   ? KIND_FILE
                          : S_ISDIR(mode) ? KIND_FOLDER
                          : S_ISLNK(mode) ? KIND_LINK
                                          : KIND_OTHER,
                          (uint64_t)about->st_dev,
                          about->st_ino,
                          (size_t)about->st_size,
                          ticks(about->st_mtim),
                          ticks(about->st_ctim),
                          mode & 0777,
                          about->st_uid,
                          about->st_gid};
    return true;
}

bool system_describe(const char *path, bool follow_link, file_facts *facts) {
    struct stat about;
    return take_facts(follow_link ? stat(path, &about) : lstat(path, &about), &about, facts);
}

bool system_describe_open(int descriptor, file_facts *facts) {
    struct stat about;
    return take_facts(fstat(descriptor, &about), &about, facts);
}

bool system_may_write(const char *path) {
    return access(path, W_OK) == 0;
}

bool system_is_absolute(const char *path) {
    return path[0] == '/';
}

char *system_real_path(const char *path) {
    return realpath(path, NULL);
}

bool system_rename(const char *from, const char *to) {
    return rename(from, to) == 0;
}

void system_remove(const char *path) {
    unlink(path);
}

int system_open(const char *path, open_mode mode) {
    const int flags = mode >= OPEN_OWN      ? O_RDWR | O_CREAT | O_NOFOLLOW
                      : mode == OPEN_DEVICE ? O_WRONLY
                      : mode == OPEN_READ   ? O_RDONLY
                                            : O_RDONLY | O_NONBLOCK;
    int descriptor;
    UNINTERRUPTED(descriptor, open(path, flags | O_CLOEXEC, mode == OPEN_OWN ? 0666 : 0600));
    return descriptor;
}

int system_duplicate(int descriptor) {
    return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}

void system_close(int descriptor) {
    close(descriptor);
}

ptrdiff_t system_read(int descriptor, void *bytes, size_t size) {
    ssize_t done;
    UNINTERRUPTED(done, read(descriptor, bytes, size_min(size, LARGEST_TRANSFER)));
    return done;
}

ptrdiff_t system_read_at(int descriptor, size_t offset, void *bytes, size_t size) {
    ssize_t done;
    UNINTERRUPTED(done, pread(descriptor, bytes, size_min(size, LARGEST_TRANSFER), (off_t)offset));
    return done;
}

ptrdiff_t system_write(int descriptor, const void *bytes, size_t size) {
    ssize_t done;
    UNINTERRUPTED(done, write(descriptor, bytes, size_min(size, LARGEST_TRANSFER)));
    return done;
}

bool system_seek(int descriptor, size_t offset) {
    return lseek(descriptor, (off_t)offset, SEEK_SET) >= 0;
}

bool system_resize(int descriptor, size_t size) {
    return ftruncate(descriptor, (off_t)size) == 0;
}

bool system_sync(int descriptor) {
    return fsync(descriptor) == 0;
}

bool system_is_terminal(int descriptor) {
    return isatty(descriptor);
}

bool system_claim(int descriptor) {
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0;
}

void system_copy_rights(int descriptor, const file_facts *from) {
    const bool same_group =
        fchown(descriptor, from->owner, from->group) == 0 || fchown(descriptor, (uid_t)-1, from->group) == 0;
    fchmod(descriptor,
           (mode_t)(same_group ? from->rights : (from->rights & 0707) | (from->rights & 07) << 3));
}

bool system_list(const char *folder, void (*visit)(void *context, const char *name, file_kind kind),
                 void *context) {
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    for (const struct dirent *entry; errno = 0, entry = readdir(listing);)
        visit(context, entry->d_name,
              entry->d_type == DT_DIR   ? KIND_FOLDER
              : entry->d_type == DT_REG ? KIND_FILE
                                        : KIND_OTHER);
    const int cause = errno;
    closedir(listing);
    errno = cause;
    return !cause;
}

const char *system_explain(int error_number, char *buffer, size_t size) {
#ifdef __GLIBC__
    return strerror_r(error_number, buffer, size);
#else
    return strerror_r(error_number, buffer, size) == 0 ? buffer : "unknown error";
#endif
}

/* ---- Threads ---- */

static void *run_thread(void *start) {
    ((thread_start *)start)->run(start);
    return NULL;
}

bool system_start(thread_start *start) {
    enum { LEAST_STACK = 1 << 20 }; /* musl's default is too small for the picture decoders */
    pthread_attr_t attributes;
    size_t stack = 0;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_getstacksize(&attributes, &stack);
    pthread_attr_setstacksize(&attributes, size_max(stack, LEAST_STACK));
    sigset_t all, before; /* a thread inherits the mask */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failed = pthread_create(&start->thread, &attributes, run_thread, start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return !failed;
}

void system_join(thread_start *start) {
    pthread_join(start->thread, NULL);
}

void system_yield(void) {
    sched_yield();
}

void system_acquire(system_lock *lock) {
    pthread_mutex_lock(lock);
}

void system_release(system_lock *lock) {
    pthread_mutex_unlock(lock);
}

void system_wait(system_signal *signal, system_lock *lock) {
    pthread_cond_wait(signal, lock);
}

void system_wake_all(system_signal *signal) {
    pthread_cond_broadcast(signal);
}

int system_hold_cancellation(void) {
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

void system_restore_cancellation(const int *before) {
    pthread_setcancelstate(*before, NULL);
}

long system_process(void) {
    return getpid();
}

bool system_around_fork(void (*before)(void), void (*after)(void)) {
    return pthread_atfork(before, after, after) == 0;
}

/* ---- Memory, processors and time ---- */

void *system_allocate(size_t size) {
    return aligned_alloc(CACHE_LINE, size);
}

void system_free(void *block) {
    free(block);
}

/* On huge pages where there are any: faulting in small ones would take most of a model's loading time. */
void *system_map(size_t size) {
    char *map = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (map == MAP_FAILED)
        return NULL;
    const size_t lead = round_up((uintptr_t)map, HUGE_PAGE) - (uintptr_t)map;
    if (lead)
        munmap(map, lead);
    munmap(map + lead + size, HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
    madvise(map + lead, size, MADV_HUGEPAGE);
#endif
    return map + lead;
}

void system_unmap(void *block, size_t size) {
    munmap(block, size);
}

size_t system_memory_cap(void) {
    struct rlimit space = {RLIM_INFINITY, 0}, data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return size_min(space.rlim_cur, data.rlim_cur);
}

size_t system_processors(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 1 ? (size_t)online : 1;
}

bool system_has_byte_products(void) {
#ifdef __APPLE__
    int present = 0;
    size_t size = sizeof present;
    return sysctlbyname("hw.optional.arm.FEAT_DotProd", &present, &size, NULL, 0) == 0 && present;
#else
    enum { ARM_DOT_PRODUCT = 1 << 20 };
    return getauxval(AT_HWCAP) & ARM_DOT_PRODUCT;
#endif
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* ---- Libraries ---- */

void *system_open_library(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

void *system_find_symbol(void *library, const char *name) {
    return dlsym(library, name);
}

/* ---- Numbers ---- */

/* For "C", the C libraries return a built-in object: this allocates nothing and cannot fail. */
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

double system_parse_real(const char *text, char **end) {
    locale_t before = enter_c_locale();
    const double value = strtod(text, end);
    freelocale(uselocale(before));
    return value;
}

void system_format_real(char *text, size_t size, int digits, double value) {
    locale_t before = enter_c_locale();
    snprintf(text, size, "%.*g", digits, value);
    freelocale(uselocale(before));
}

/* ---- Programs ---- */

void system_begin_program(int *argc, char ***argv) {
    (void)argc, (void)argv;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void system_ignore_requests_to_stop(void) {
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
}
