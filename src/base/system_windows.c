#include "base/system.h"

#include "base/size.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <locale.h>
#include <process.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include <shellapi.h>

enum { LARGEST_TRANSFER = 1 << 30, SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* Returns `done`, after setting errno from the last error if that is false. */
static bool checked(bool done) {
    static const struct {
        DWORD code;
        int number;
    } causes[] = {{ERROR_FILE_NOT_FOUND, ENOENT},
                  {ERROR_PATH_NOT_FOUND, ENOENT},
                  {ERROR_INVALID_NAME, ENOENT},
                  {ERROR_BAD_NETPATH, ENOENT},
                  {ERROR_DIRECTORY, ENOTDIR},
                  {ERROR_ACCESS_DENIED, EACCES},
                  {ERROR_SHARING_VIOLATION, EBUSY},
                  {ERROR_LOCK_VIOLATION, EWOULDBLOCK},
                  {ERROR_DISK_FULL, ENOSPC},
                  {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
                  {ERROR_OUTOFMEMORY, ENOMEM},
                  {ERROR_TOO_MANY_OPEN_FILES, EMFILE},
                  {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG},
                  {ERROR_NO_UNICODE_TRANSLATION, EILSEQ},
                  {ERROR_BROKEN_PIPE, EPIPE},
                  {ERROR_NO_DATA, EPIPE}};
    if (done)
        return true;
    const DWORD code = GetLastError();
    errno = EIO;
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (causes[i].code == code)
            errno = causes[i].number;
    return false;
}

/* Both are to be freed. */
static wchar_t *widen(const char *text) {
    const int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = checked(count > 0) ? calloc((size_t)count, sizeof *wide) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

static char *narrow(const wchar_t *wide) {
    const int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = checked(size > 0) ? malloc((size_t)size) : NULL;
    if (text)
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    return text;
}

/* ---- Files ---- */

static HANDLE handle_of(int descriptor) {
    return (HANDLE)_get_osfhandle(descriptor);
}

/* Returns NULL after a failure. Other processes may still read, write, rename and remove the file, as they
 * may on POSIX systems. */
static HANDLE open_handle(const char *path, DWORD access, DWORD disposition, DWORD flags) {
    wchar_t *wide = widen(path);
    if (!wide)
        return NULL;
    HANDLE file =
        CreateFileW(wide, access, SHARE_ALL, NULL, disposition, flags | FILE_FLAG_BACKUP_SEMANTICS, NULL);
    const bool opened = checked(file != INVALID_HANDLE_VALUE);
    free(wide);
    return opened ? file : NULL;
}

static bool describe_handle(HANDLE file, file_facts *facts) {
    BY_HANDLE_FILE_INFORMATION about;
    FILE_BASIC_INFO times = {0};
    *facts = (file_facts){.kind = KIND_OTHER, .number = (uintptr_t)file};
    if (GetFileType(file) != FILE_TYPE_DISK)
        return true;
    if (!checked(GetFileInformationByHandle(file, &about)))
        return false;
    GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times);
    *facts = (file_facts){about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? KIND_FOLDER : KIND_FILE,
                          about.dwVolumeSerialNumber,
                          (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
                          (size_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
                          times.LastWriteTime.QuadPart,
                          .changed = times.ChangeTime.QuadPart};
    return true;
}

bool system_describe(const char *path, bool follow_link, file_facts *facts) {
    HANDLE file = open_handle(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING,
                              follow_link ? 0 : FILE_FLAG_OPEN_REPARSE_POINT);
    FILE_ATTRIBUTE_TAG_INFO tag;
    const bool done = file && describe_handle(file, facts);
    if (done && !follow_link && GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag) &&
        tag.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT)
        facts->kind = KIND_LINK;
    if (file)
        CloseHandle(file);
    return done;
}

bool system_describe_open(int descriptor, file_facts *facts) {
    return describe_handle(handle_of(descriptor), facts);
}

bool system_may_write(const char *path) {
    HANDLE file = open_handle(path, GENERIC_WRITE, OPEN_EXISTING, 0);
    return file && CloseHandle(file);
}

bool system_is_absolute(const char *path) {
    return path[0] == '/' || path[0] == '\\' || (path[0] && path[1] == ':');
}

char *system_real_path(const char *path) {
    HANDLE file = open_handle(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
    if (!file)
        return NULL;
    const DWORD count = GetFinalPathNameByHandleW(file, NULL, 0, 0);
    wchar_t *wide = checked(count > 0) ? calloc(count + 1, sizeof *wide) : NULL;
    char *real =
        wide && checked(GetFinalPathNameByHandleW(file, wide, count + 1, 0) > 0) ? narrow(wide) : NULL;
    free(wide);
    CloseHandle(file);
    return real;
}

bool system_rename(const char *from, const char *to) {
    wchar_t *old_name = widen(from), *new_name = widen(to);
    const bool done =
        old_name && new_name && checked(MoveFileExW(old_name, new_name, MOVEFILE_REPLACE_EXISTING));
    free(old_name);
    free(new_name);
    return done;
}

void system_remove(const char *path) {
    wchar_t *wide = widen(path);
    if (wide)
        DeleteFileW(wide);
    free(wide);
}

int system_open(const char *path, open_mode mode) {
    HANDLE file =
        mode >= OPEN_OWN
            ? open_handle(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT)
            : open_handle(path, mode == OPEN_DEVICE ? GENERIC_WRITE : GENERIC_READ, OPEN_EXISTING, 0);
    const int descriptor = file ? _open_osfhandle((intptr_t)file, _O_NOINHERIT) : -1;
    if (file && descriptor < 0)
        CloseHandle(file);
    return descriptor;
}

int system_duplicate(int descriptor) {
    return _dup(descriptor);
}

void system_close(int descriptor) {
    _close(descriptor);
}

static ptrdiff_t read_handle(HANDLE file, void *bytes, size_t size, OVERLAPPED *place) {
    DWORD done = 0;
    const bool read = ReadFile(file, bytes, (DWORD)size_min(size, LARGEST_TRANSFER), &done, place);
    const bool ended = !read && (GetLastError() == ERROR_HANDLE_EOF || GetLastError() == ERROR_BROKEN_PIPE);
    return checked(read || ended) ? (ptrdiff_t)done : -1;
}

ptrdiff_t system_read(int descriptor, void *bytes, size_t size) {
    return read_handle(handle_of(descriptor), bytes, size, NULL);
}

/* Windows moves the file's position even so, and it is put back. */
ptrdiff_t system_read_at(int descriptor, size_t offset, void *bytes, size_t size) {
    HANDLE file = handle_of(descriptor);
    LARGE_INTEGER before = {0};
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    SetFilePointerEx(file, before, &before, FILE_CURRENT);
    const ptrdiff_t done = read_handle(file, bytes, size, &place);
    SetFilePointerEx(file, before, NULL, FILE_BEGIN);
    return done;
}

ptrdiff_t system_write(int descriptor, const void *bytes, size_t size) {
    DWORD done = 0;
    return checked(
               WriteFile(handle_of(descriptor), bytes, (DWORD)size_min(size, LARGEST_TRANSFER), &done, NULL))
               ? (ptrdiff_t)done
               : -1;
}

bool system_seek(int descriptor, size_t offset) {
    return _lseeki64(descriptor, (int64_t)offset, SEEK_SET) >= 0;
}

bool system_resize(int descriptor, size_t size) {
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (int64_t)size};
    return checked(SetFileInformationByHandle(handle_of(descriptor), FileEndOfFileInfo, &end, sizeof end));
}

bool system_sync(int descriptor) {
    return checked(FlushFileBuffers(handle_of(descriptor)));
}

/* Only one that follows escape sequences counts. */
bool system_is_terminal(int descriptor) {
    DWORD mode;
    return GetConsoleMode(handle_of(descriptor), &mode) && mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}

/* A lock also keeps readers out, so it is on a byte that no file reaches. */
bool system_claim(int descriptor) {
    OVERLAPPED place = {.OffsetHigh = 1 << 30};
    return checked(LockFileEx(handle_of(descriptor), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0,
                              1, 0, &place));
}

/* A file has the rights that its folder hands down. */
void system_copy_rights(int descriptor, const file_facts *from) {
    (void)descriptor, (void)from;
}

bool system_list(const char *folder, void (*visit)(void *context, const char *name, file_kind kind),
                 void *context) {
    const size_t size = strlen(folder) + sizeof "/*";
    char *pattern = malloc(size);
    wchar_t *wide = pattern && snprintf(pattern, size, "%s/*", folder) > 0 ? widen(pattern) : NULL;
    WIN32_FIND_DATAW entry;
    HANDLE listing = wide ? FindFirstFileW(wide, &entry) : INVALID_HANDLE_VALUE;
    bool whole = wide && checked(listing != INVALID_HANDLE_VALUE);
    free(pattern);
    free(wide);
    for (bool more = whole; more;) {
        char *name = narrow(entry.cFileName);
        if (name)
            visit(context, name, entry.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? KIND_FOLDER : KIND_FILE);
        more = name && FindNextFileW(listing, &entry);
        whole = name && checked(more || GetLastError() == ERROR_NO_MORE_FILES);
        free(name);
    }
    if (listing != INVALID_HANDLE_VALUE)
        FindClose(listing);
    return whole;
}

const char *system_explain(int error_number, char *buffer, size_t size) {
    return strerror_s(buffer, size, error_number) == 0 ? buffer : "unknown error";
}

/* ---- Threads ---- */

static unsigned __stdcall run_thread(void *start) {
    ((thread_start *)start)->run(start);
    return 0;
}

bool system_start(thread_start *start) {
    start->thread = (HANDLE)_beginthreadex(NULL, 0, run_thread, start, 0, NULL);
    return start->thread;
}

void system_join(thread_start *start) {
    WaitForSingleObject(start->thread, INFINITE);
    CloseHandle(start->thread);
}

void system_yield(void) {
    SwitchToThread();
}

void system_acquire(system_lock *lock) {
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

void system_release(system_lock *lock) {
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

void system_wait(system_signal *signal, system_lock *lock) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)signal, (SRWLOCK *)lock, INFINITE, 0);
}

void system_wake_all(system_signal *signal) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)signal);
}

/* Windows neither cancels threads nor forks. */

int system_hold_cancellation(void) {
    return 0;
}

void system_restore_cancellation(const int *before) {
    (void)before;
}

long system_process(void) {
    return (long)GetCurrentProcessId();
}

bool system_around_fork(void (*before)(void), void (*after)(void)) {
    (void)before, (void)after;
    return true;
}

/* ---- Memory, processors and time ---- */

void *system_allocate(size_t size) {
    return _aligned_malloc(size, CACHE_LINE);
}

void system_free(void *block) {
    _aligned_free(block);
}

void *system_map(size_t size) {
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void system_unmap(void *block, size_t size) {
    (void)size;
    VirtualFree(block, 0, MEM_RELEASE);
}

size_t system_memory_cap(void) {
    return SIZE_MAX;
}

size_t system_processors(void) {
    DWORD_PTR allowed = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    return allowed ? (size_t)__builtin_popcountll(allowed) : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

bool system_has_byte_products(void) {
    enum { ARM_DOT_PRODUCT = 43 };
    return IsProcessorFeaturePresent(ARM_DOT_PRODUCT);
}

double seconds_now(void) {
    LARGE_INTEGER count, rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return (double)count.QuadPart / (double)rate.QuadPart;
}

/* ---- Libraries ---- */

/* It may lie beside the program or among the system's, but not in the current folder, which may be a
 * download. */
void *system_open_library(const char *name) {
    return LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

void *system_find_symbol(void *library, const char *name) {
    return (void *)GetProcAddress(library, name);
}

/* ---- Numbers ---- */

static BOOL CALLBACK make_locale(INIT_ONCE *once, void *unused, void **locale) {
    (void)once, (void)unused;
    return (*locale = _create_locale(LC_NUMERIC, "C")) != NULL;
}

static _locale_t c_locale(void) {
    static INIT_ONCE once;
    void *locale = NULL;
    InitOnceExecuteOnce(&once, make_locale, NULL, &locale);
    return locale;
}

double system_parse_real(const char *text, char **end) {
    return _strtod_l(text, end, c_locale());
}

static void format_in_c_locale(char *text, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    __stdio_common_vsprintf(_CRT_INTERNAL_PRINTF_STANDARD_SNPRINTF_BEHAVIOR, text, size, format, c_locale(),
                            arguments);
    va_end(arguments);
}

void system_format_real(char *text, size_t size, int digits, double value) {
    format_in_c_locale(text, size, "%.*g", digits, value);
}

/* ---- Programs ---- */

static UINT console_code_page;

static void restore_console(void) {
    fflush(NULL);
    SetConsoleOutputCP(console_code_page);
}

void system_begin_program(int *argc, char ***argv) {
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), argc);
    if (!wide || !(*argv = calloc((size_t)*argc + 1, sizeof **argv)))
        exit(EXIT_FAILURE);
    for (int i = 0; i < *argc; i++)
        if (!((*argv)[i] = narrow(wide[i])))
            exit(EXIT_FAILURE);
    LocalFree(wide);
    for (int descriptor = STANDARD_INPUT; descriptor <= STANDARD_ERROR; descriptor++) {
        DWORD mode;
        _setmode(descriptor, _O_BINARY);
        if (descriptor != STANDARD_INPUT && GetConsoleMode(handle_of(descriptor), &mode))
            SetConsoleMode(handle_of(descriptor), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
    if ((console_code_page = GetConsoleOutputCP()) && SetConsoleOutputCP(CP_UTF8))
        atexit(restore_console);
}

void system_ignore_requests_to_stop(void) {
    signal(SIGINT, SIG_IGN);
    signal(SIGBREAK, SIG_IGN);
}
