/* A folder of pictures at any depth, each with its caption in a .txt file of the same name. */
#include "cli/manifest/readers.h"

#include "base/magic.h"
#include "cli/common/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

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
    file_facts about;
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
    if (file_open_regular(path, &descriptor, &(file_facts){0}, NULL) != MMT_OK)
        return false;
    const ptrdiff_t size = system_read(descriptor, start, sizeof start);
    system_close(descriptor);
    return size > 0 && picture_format_of((byte_span){start, (size_t)size}, &name) != PICTURE_NONE;
}

static const char *path_to(walk *at, size_t folder_length, const char *name, const char *end) {
    at->path.size = folder_length;
    put_format(&at->path, "%s%s", name, end);
    return at->path.data;
}

static void add_item(walk *at) {
    buffer *names = &at->folder->names;
    at->folder->count++;
    put_bytes(names, at->path.data + at->base_length, at->path.size - at->base_length + 1);
}

typedef struct listing {
    walk *at;
    size_t length; /* of the folder's path */
    buffer *inner; /* gets the names of the inner folders */
} listing;

static void add_entry(void *context, const char *name, file_kind kind) {
    const listing *from = context;
    const char *path = path_to(from->at, from->length, name, "");
    if (is_left_out(name))
        return;
    if (kind == KIND_FOLDER || (kind != KIND_FILE && file_is_folder(path)))
        put_bytes(from->inner, name, strlen(name) + 1);
    else if (strchr(name, '.') ? has_extension(name, PICTURES) : starts_as_picture(path))
        add_item(from->at);
    else if (has_extension(name, ".txt"))
        from->at->folder->has_captions = true;
    else
        from->at->folder->passed_over++;
}

/* An inner folder that can't be listed becomes an item, which then fails with the reason. */
static bool list_folder(walk *at, const visit *parent) {
    visit here = {.parent = parent};
    if (!system_describe(at->path.data, true, &here.about))
        return false;
    for (; parent; parent = parent->parent)
        if (parent->about.device == here.about.device && parent->about.number == here.about.number)
            return true; /* a link has led back to a folder that is being listed */
    buffer inner = {0};
    const size_t length = at->path.size;
    const bool listed = system_list(at->path.data, add_entry, &(listing){at, length, &inner});
    path_to(at, length, "", "");
    for (size_t next = 0; listed && next < inner.size; next += strlen(inner.data + next) + 1) {
        path_to(at, length, inner.data + next, "/");
        if (!list_folder(at, &here))
            add_item(at);
    }
    buffer_free(&inner);
    return listed;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

mmt_status folder_list(folder_reader *folder, const char *base, mmt_error *error) {
    walk at = {.folder = folder, .base_length = strlen(base)};
    path_to(&at, 0, base, "");
    const mmt_status status = list_folder(&at, NULL) ? MMT_OK : file_error(base, error);
    buffer_free(&at.path);
    TRY(status);
    if (!folder->count)
        return FAIL(error, MMT_ERROR_INPUT, "%s has no pictures%s", base,
                    folder->passed_over ? ", only files of other kinds" : "");
    folder->sorted = LASTING(const char *, folder->count);
    for (size_t i = 0, at_byte = 0; i < folder->count; at_byte += strlen(folder->sorted[i++]) + 1)
        folder->sorted[i] = folder->names.data + at_byte;
    qsort((void *)folder->sorted, folder->count, sizeof *folder->sorted, compare_names);
    return MMT_OK;
}

static const char *find_caption(bool may_exist, const char *base, const char *name, arena *memory) {
    const char *dot = strrchr(name, '.');
    const int stem = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - name) : strlen(name));
    const char *usual = must(arena_printf(memory, "%s%.*s.txt", base, stem, name));
    if (!may_exist || file_exists(usual))
        return usual;
    const char *capitals = must(arena_printf(memory, "%s%.*s.TXT", base, stem, name));
    return file_exists(capitals) ? capitals : usual;
}

/* Ids are UTF-8. Any other name is percent-encoded, after a "./" with which no plain id starts. */
static byte_span id_of(const char *name, arena *memory) {
    if (is_utf8(span_of(name)))
        return span_of(name);
    char *id = must(arena_alloc(memory, strlen(name) + 1, 3)), *end = copy_to_end(id, "./", 2);
    for (const uint8_t *byte = (const uint8_t *)name; *byte; byte++)
        end += sprintf(end, *byte >= 0x80 || *byte == '%' ? "%%%02X" : "%c", *byte);
    return span_of(id);
}

bool folder_item(const folder_reader *folder, const char *base, size_t index, arena *memory, item *entry) {
    if (index >= folder->count)
        return false;
    const char *name = folder->sorted[index];
    entry->cells[COLUMN_IMAGE] = span_of(name);
    entry->cells[COLUMN_ID] = id_of(name, memory);
    entry->caption = find_caption(folder->has_captions, base, name, memory);
    return true;
}
