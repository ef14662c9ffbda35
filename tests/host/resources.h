/* Takes over the process's allocations and thread starts, our libraries' too, to count them and fail one.
 * Include it in one file of a program. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long requests; /* so far */
static atomic_long doomed;   /* the one request that fails, counting from 1 */
static atomic_long held;     /* blocks and mapped bytes not yet given back */

static atomic_bool spare_libraries; /* only what our arenas ask for may fail */

#define PLAIN __attribute__((no_sanitize("address", "undefined")))

// NOLINTBEGIN(bugprone-reserved-identifier): the C library's and the sanitizers' own names
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t),
    *__libc_memalign(size_t, size_t);
void __libc_free(void *);
#define SANITIZED(name) __typeof__(name) __interceptor_##name __attribute__((weak))
SANITIZED(malloc);
SANITIZED(calloc);
SANITIZED(realloc);
SANITIZED(aligned_alloc);
SANITIZED(free);
SANITIZED(pthread_create);
// NOLINTEND(bugprone-reserved-identifier)
#define REAL(name, plain) (__interceptor_##name ? __interceptor_##name : (plain))

PLAIN static bool granted(void) {
    if (atomic_fetch_add(&requests, 1) + 1 != atomic_load(&doomed))
        return true;
    errno = ENOMEM;
    return false;
}

PLAIN static void *counted(void *block) {
    atomic_fetch_add(&held, block != NULL);
    return block;
}

PLAIN void *malloc(size_t size) {
    return spare_libraries || granted() ? counted(REAL(malloc, __libc_malloc)(size)) : NULL;
}

PLAIN void *calloc(size_t count, size_t size) {
    return spare_libraries || granted() ? counted(REAL(calloc, __libc_calloc)(count, size)) : NULL;
}

PLAIN void *aligned_alloc(size_t alignment, size_t size) {
    return granted() ? counted(REAL(aligned_alloc, __libc_memalign)(alignment, size)) : NULL;
}

PLAIN void *realloc(void *block, size_t size) {
    if (!block)
        return malloc(size);
    return spare_libraries || granted() ? REAL(realloc, __libc_realloc)(block, size) : NULL;
}

PLAIN void free(void *block) {
    atomic_fetch_sub(&held, block != NULL);
    REAL(free, __libc_free)(block);
}

PLAIN void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
    const long start = granted() ? syscall(SYS_mmap, address, size, protection, flags, file, offset) : -1;
    void *map = (void *)start; // NOLINT(performance-no-int-to-ptr)
    atomic_fetch_add(&held, map == MAP_FAILED ? 0 : (long)size);
    return map;
}

PLAIN int munmap(void *address, size_t size) {
    atomic_fetch_sub(&held, (long)size);
    return (int)syscall(SYS_munmap, address, size);
}

typedef struct launch {
    void *(*start)(void *), *argument;
    atomic_bool running;
} launch;

static void *launch_thread(void *context) {
    launch *given = context;
    void *(*start)(void *) = given->start, *argument = given->argument;
    atomic_store(&given->running, true);
    return start(argument);
}

PLAIN int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                         void *argument) {
    __typeof__(pthread_create) *create =
        REAL(pthread_create, (__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create"));
    if (!spare_libraries && !granted())
        return EAGAIN;
    /* A sanitizer does not survive a failure inside this call, or while it sets the new thread up. */
    const long fate = atomic_exchange(&doomed, 0);
    launch given = {start, argument, false};
    const int status = create(thread, attributes, launch_thread, &given);
    while (status == 0 && !atomic_load(&given.running))
        sched_yield();
    atomic_store(&doomed, fate);
    return status;
}
