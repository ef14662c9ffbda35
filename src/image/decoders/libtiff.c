#include "image/decoders/libtiff.h"

#include "base/library.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

typedef int reporter(void *tiff, void *file, const char *module, const char *format, va_list arguments);
typedef ptrdiff_t transfer(void *file, void *bytes, ptrdiff_t size);

static struct {
    tiff_functions shared;
    void *(*new_options)(void);
    void (*free_options)(void *options);
    void (*on_error)(void *options, reporter *report, void *file),
        (*on_warning)(void *options, reporter *report, void *file);
    void (*limit_memory)(void *options, ptrdiff_t bytes);
    void *(*open)(const char *name, const char *mode, void *file, transfer *read, transfer *write,
                  uint64_t (*seek)(void *, uint64_t, int), int (*close)(void *), uint64_t (*size)(void *),
                  int (*map)(void *, void **, uint64_t *), void (*unmap)(void *, void *, uint64_t),
                  void *options);
    void (*close)(void *tiff);
} tiff;

static library libtiff = {
    LIBRARY_NAMES("libtiff.so.6", "libtiff.6.dylib /opt/homebrew/lib/libtiff.6.dylib",
                  "tiff.dll libtiff-6.dll"),
    "TIFFGetFieldDefaulted TIFFSetField TIFFIsTiled TIFFReadEncodedStrip TIFFReadEncodedTile "
    "TIFFReadRGBAImageOriented TIFFOpenOptionsAlloc TIFFOpenOptionsFree TIFFOpenOptionsSetErrorHandlerExtR "
    "TIFFOpenOptionsSetWarningHandlerExtR TIFFOpenOptionsSetMaxSingleMemAlloc TIFFClientOpenExt TIFFClose",
    .functions = &tiff};

/* Returning 1 keeps the message from the global handlers, which print. */
static int on_error(void *handle, void *file, const char *module, const char *format, va_list arguments) {
    (void)handle, (void)module;
    tiff_file *own = file;
    if (!*own->fault)
        vsnprintf(own->fault, sizeof own->fault, format, arguments);
    return 1;
}

/* The JPEG and fax codecs only warn before they make up pixels. */
static int on_warning(void *handle, void *file, const char *module, const char *format, va_list arguments) {
    const bool codec = module && (strcmp(module, "JPEGLib") == 0 || starts_with(format, "Premature"));
    return codec ? on_error(handle, file, module, format, arguments) : 1;
}

static ptrdiff_t read_bytes(void *file, void *out, ptrdiff_t wanted) {
    tiff_file *own = file;
    const byte_span rest = span_from(own->bytes, size_min(own->position, own->bytes.size));
    const size_t size = size_min((size_t)wanted, rest.size);
    memcpy(out, rest.data, size);
    own->position += size;
    return (ptrdiff_t)size;
}

static uint64_t seek(void *file, uint64_t offset, int whence) {
    tiff_file *own = file;
    return own->position = offset + (whence == SEEK_CUR   ? own->position
                                     : whence == SEEK_END ? own->bytes.size
                                                          : 0);
}

static uint64_t size_of(void *file) {
    return ((tiff_file *)file)->bytes.size;
}

static int leave_open(void *file) {
    (void)file;
    return 0;
}

static int map(void *file, void **start, uint64_t *size) {
    *start = (void *)((tiff_file *)file)->bytes.data;
    *size = size_of(file);
    return 1;
}

mmt_status tiff_fail(const tiff_file *file, mmt_error *error) {
    if (errno == ENOMEM)
        return FAIL_MEMORY(error);
    if (strstr(file->fault, "not configured") || strstr(file->fault, "not implemented"))
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "libtiff does not read this picture: %s", file->fault);
    return FAIL_DAMAGED(error, "TIFF", "it is cut short, or can't be decoded: %s", file->fault);
}

mmt_status tiff_open(byte_span bytes, tiff_file *file, mmt_error *error) {
    *file = (tiff_file){&tiff.shared, .bytes = bytes};
    if (!library_open(&libtiff))
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "TIFF pictures need libtiff 4.5 or later; install the package libtiff6 (or libtiff)");
    errno = 0;
    void *options = tiff.new_options();
    if (!options)
        return FAIL_MEMORY(error);
    tiff.on_error(options, on_error, file);
    tiff.on_warning(options, on_warning, file);
    tiff.limit_memory(options, PICTURE_MAX_BYTES);
    file->handle = tiff.open("the file", "r", file, read_bytes, read_bytes, seek, leave_open, size_of, map,
                             NULL, options);
    tiff.free_options(options);
    if (!file->handle || errno == ENOMEM)
        return tiff_fail(file, error);
    *file->fault = '\0'; /* a bad tag that libtiff could do without */
    return MMT_OK;
}

void tiff_close(tiff_file *file) {
    if (file->handle)
        tiff.close(file->handle);
}
