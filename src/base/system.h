/* All that depends on the operating system. system_posix.c and system_windows.c implement it.
 *
 * Paths are UTF-8. A function that returns false, NULL or a negative number has set errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define PATH_SEPARATORS "/\\"
#define LIBRARY_NAMES(linux, macos, windows) windows
typedef void *system_lock, *system_signal, *system_thread;
#define SYSTEM_LOCK_INITIALISER NULL
#define SYSTEM_SIGNAL_INITIALISER NULL
#else
#include <pthread.h>
#define PATH_SEPARATORS "/"
#ifdef __APPLE__
#define LIBRARY_NAMES(linux, macos, windows) macos
#else
#define LIBRARY_NAMES(linux, macos, windows) linux
#endif
typedef pthread_mutex_t system_lock;
typedef pthread_cond_t system_signal;
typedef pthread_t system_thread;
#define SYSTEM_LOCK_INITIALISER PTHREAD_MUTEX_INITIALIZER
#define SYSTEM_SIGNAL_INITIALISER PTHREAD_COND_INITIALIZER
#endif

/* ---- Files ---- */

enum { STANDARD_INPUT, STANDARD_OUTPUT, STANDARD_ERROR };

typedef enum file_kind { KIND_OTHER, KIND_FILE, KIND_FOLDER, KIND_LINK } file_kind;

typedef struct file_facts {
    file_kind kind;
    uint64_t device, number; /* together they tell one file from all others */
    size_t size;
    int64_t written, changed; /* in the system's own ticks */
    unsigned rights, owner, group;
} file_facts;

typedef enum open_mode {
    OPEN_READ,
    OPEN_READ_AT_ONCE, /* a pipe does not wait for a writer */
    OPEN_DEVICE,       /* to write to what exists */
    OPEN_OWN,          /* to read and write, made if it is absent, and never through a link */
    OPEN_OWN_PRIVATE   /* the same, but a new file is for its owner alone */
} open_mode;

bool system_describe(const char *path, bool follow_link, file_facts *facts);
bool system_describe_open(int descriptor, file_facts *facts);
bool system_may_write(const char *path);
bool system_is_absolute(const char *path);
char *system_real_path(const char *path);             /* to be freed */
bool system_rename(const char *from, const char *to); /* replaces `to` in one step */
void system_remove(const char *path);

/* Descriptors are binary, and child processes don't inherit them. A signal interrupts none of these. */
int system_open(const char *path, open_mode mode);
int system_duplicate(int descriptor);
void system_close(int descriptor);
ptrdiff_t system_read(int descriptor, void *bytes, size_t size);
ptrdiff_t system_read_at(int descriptor, size_t offset, void *bytes, size_t size);
ptrdiff_t system_write(int descriptor, const void *bytes, size_t size);
bool system_seek(int descriptor, size_t offset);
bool system_resize(int descriptor, size_t size);
bool system_sync(int descriptor);
bool system_is_terminal(int descriptor);

/* Holds the file until it is closed. Fails with EWOULDBLOCK if another process does. */
bool system_claim(int descriptor);

/* As far as the system allows. A group's rights are not handed to another group. */
void system_copy_rights(int descriptor, const file_facts *from);

/* Calls `visit` for each entry. Its kind is KIND_OTHER wherever the listing does not tell. */
bool system_list(const char *folder, void (*visit)(void *context, const char *name, file_kind kind),
                 void *context);

const char *system_explain(int error_number, char *buffer, size_t size);

/* ---- Threads ---- */

typedef struct thread_start {
    void (*run)(struct thread_start *self);
    system_thread thread;
} thread_start;

/* The new thread gets none of the process's signals. */
bool system_start(thread_start *start);
void system_join(thread_start *start);
void system_yield(void);

void system_acquire(system_lock *lock);
void system_release(system_lock *lock);
void system_wait(system_signal *signal, system_lock *lock);
void system_wake_all(system_signal *signal);

/* The first keeps this thread from being cancelled, and returns what the second needs to undo that. */
int system_hold_cancellation(void);
void system_restore_cancellation(const int *before);

/* Where there is fork, it changes the process's number, and `after` runs on both sides. */
long system_process(void);
bool system_around_fork(void (*before)(void), void (*after)(void));

/* ---- Memory, processors and time ---- */

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* `size` is a multiple of CACHE_LINE, or for the second pair of HUGE_PAGE. */
void *system_allocate(size_t size);
void system_free(void *block);
void *system_map(size_t size);
void system_unmap(void *block, size_t size);

size_t system_memory_cap(void);      /* SIZE_MAX if there is none */
size_t system_processors(void);      /* that this process may run on */
bool system_has_byte_products(void); /* on Arm */
double seconds_now(void);

/* ---- Libraries that are opened on demand ---- */

void *system_open_library(const char *name);
void *system_find_symbol(void *library, const char *name);

/* ---- Numbers, whatever the host's locale ---- */

double system_parse_real(const char *text, char **end);
void system_format_real(char *text, size_t size, int digits, double value);

/* ---- For programs, since these change the whole process ---- */

/* Gives the arguments in UTF-8, makes the standard streams binary, and turns a closed pipe or a limit on file
 * size into a failed write. */
void system_begin_program(int *argc, char ***argv);
void system_ignore_requests_to_stop(void);
