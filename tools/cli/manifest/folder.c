/* A folder of pictures at any depth, each with its caption in a .txt file of the same name. */
#include "cli/manifest/readers.h"

#include "base/magic.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* Formats that can't be read are listed too: such a picture is then reported, not passed over. */
static const char PICTURES[] =
    ".jpg .jpeg .jpe .jfif .jif .jfi .pjpeg .pjp .mpo .jps .png .apng .webp .bmp .dib .gif "
    ".heic .heif .hif .avif .jxl .jp2 .tif .tiff .ppm .pgm .pbm .pnm";

/* Thumbnails, deleted files and the like, which file servers and operating systems add. */
static const char *const SYSTEM_FOLDERS[] = {
    "@eaDir",    "__MACOSX",  "@__thumb",     "@Recycle",
    "#recycle",  "#snapshot", "$RECYCLE.BIN", "System Volume Information",
    "lost+found"};

/* A folder that is being listed. */
typedef struct visit {
    struct stat about;
    const struct visit *parent;
} visit;

typedef struct walk {
    folder_reader *folder;
    size_t base_length;
    buffer path; /* of the present entry, with a NUL after it */
} walk;

static bool is_left_out(const char *name) {
    for (size_t i = 0; i < COUNT_OF(SYSTEM_FOLDERS); i++)
        if (strcasecmp(name, SYSTEM_FOLDERS[i]) == 0)
            return true;
    return name[0] == '.';
}

static bool starts_as_picture(const char *path) {
    int descriptor;
    uint8_t start[MAGIC_BYTES];
    const char *name;
    if (file_open_regular(path, &descriptor, &(struct stat){0}, NULL) != MMT_OK)
        return false;
    const ssize_t size = read(descriptor, start, sizeof start);
    close(descriptor);
    return size > 0 && picture_format_of((byte_span){start, (size_t)size}, &name) != PICTURE_NONE;
}

static const char *path_to(walk *at, size_t folder_length, const char *name, const char *end) {
    at->path.size = folder_length;
    put_format(&at->path, "%s%s", name, end);
    return at->path.data;
}

static void add_item(walk *at) {
    buffer *names = &at->folder->names;
    put_bytes(&at->folder->offsets, &names->size, sizeof(size_t));
    put_bytes(names, at->path.data + at->base_length, at->path.size - at->base_length + 1);
}

/* Adds the pictures, and puts the names of the inner folders into `inner`. False, with errno, if it can't. */
static bool list_entries(walk *at, buffer *inner) {
    const size_t length = at->path.size;
    DIR *listing = opendir(at->path.data);
    if (!listing)
        return false;
    for (const struct dirent *entry; errno = 0, entry = readdir(listing);) {
        const char *name = entry->d_name, *path = path_to(at, length, name, "");
        if (is_left_out(name))
            continue;
        if (entry->d_type == DT_DIR || (entry->d_type != DT_REG && file_is_folder(path)))
            put_bytes(inner, name, strlen(name) + 1);
        else if (strchr(name, '.') ? has_extension(name, PICTURES) : starts_as_picture(path))
            add_item(at);
        else
            at->folder->passed_over += !has_extension(name, ".txt");
    }
    const int cause = errno;
    closedir(listing);
    path_to(at, length, "", "");
    errno = cause;
    return !cause;
}

/* An inner folder that can't be listed becomes an item, which then fails with the reason. */
static bool list_folder(walk *at, const visit *parent) {
    visit here = {.parent = parent};
    if (stat(at->path.data, &here.about) != 0)
        return false;
    for (; parent; parent = parent->parent)
        if (parent->about.st_dev == here.about.st_dev && parent->about.st_ino == here.about.st_ino)
            return true; /* a link has led back to a folder that is being listed */
    buffer inner = {0};
    const size_t length = at->path.size;
    const bool listed = list_entries(at, &inner);
    for (size_t next = 0; listed && next < inner.size; next += strlen(inner.data + next) + 1) {
        path_to(at, length, inner.data + next, "/");
        if (!list_folder(at, &here))
            add_item(at);
    }
    buffer_free(&inner);
    return listed;
}

static int compare_names(const void *a, const void *b, void *names) {
    return strcmp((const char *)names + *(const size_t *)a, (const char *)names + *(const size_t *)b);
}

mmt_status folder_list(folder_reader *folder, const char *base, mmt_error *error) {
    walk at = {.folder = folder, .base_length = strlen(base)};
    path_to(&at, 0, base, "");
    const mmt_status status = list_folder(&at, NULL) ? MMT_OK : file_error(base, error);
    buffer_free(&at.path);
    TRY(status);
    if (!folder->offsets.size)
        return FAIL(error, MMT_ERROR_INPUT, "%s has no pictures%s", base,
                    folder->passed_over ? ", only files of other kinds" : "");
    qsort_r(folder->offsets.data, folder->offsets.size / sizeof(size_t), sizeof(size_t), compare_names,
            folder->names.data);
    return MMT_OK;
}

/* A caption that can't be read leaves the item without a text, which only some models mind. */
static void read_caption(const char *base, const char *name, arena *memory, item *entry) {
    static const char *const extensions[] = {"txt", "TXT"};
    const char *dot = strrchr(name, '.');
    const int stem = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - name) : strlen(name));
    for (size_t i = 0; i < COUNT_OF(extensions) && !entry->cells[COLUMN_TEXT].data; i++) {
        const char *path = must(arena_printf(memory, "%s%.*s.%s", base, stem, name, extensions[i]));
        int descriptor;
        byte_span text;
        mmt_status status = file_open_regular(path, &descriptor, &(struct stat){0}, NULL);
        if (status == MMT_OK) {
            status = file_read_open(descriptor, path, LONGEST_LINE, memory, &text, NULL);
            close(descriptor);
        }
        must(status == MMT_ERROR_RESOURCES ? NULL : entry);
        if (status == MMT_OK)
            item_set(entry, COLUMN_TEXT, trim(text), memory);
        if (status == MMT_OK || i == 0)
            entry->caption = path;
    }
}

/* Ids are UTF-8. Any other name is percent-encoded, after a "./" with which no plain id starts. */
static byte_span id_of(const char *name, arena *memory) {
    if (is_utf8(span_of(name)))
        return span_of(name);
    char *id = must(arena_alloc(memory, strlen(name) + 1, 3)), *end = stpcpy(id, "./");
    for (const uint8_t *byte = (const uint8_t *)name; *byte; byte++)
        end += sprintf(end, *byte >= 0x80 || *byte == '%' ? "%%%02X" : "%c", *byte);
    return span_of(id);
}

bool folder_item(const folder_reader *folder, const char *base, size_t index, arena *memory, item *entry) {
    if (index >= folder->offsets.size / sizeof(size_t))
        return false;
    const char *name = folder->names.data + ((const size_t *)folder->offsets.data)[index];
    entry->cells[COLUMN_IMAGE] = span_of(name);
    entry->cells[COLUMN_ID] = id_of(name, memory);
    read_caption(base, name, memory, entry);
    return true;
}
