#include "cli/manifest/manifest.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { LOOK_AHEAD = 64 << 10 };

static mmt_status refuse_other_files(byte_span start, const char *name, mmt_error *error) {
    static const struct {
        const char *start, *cause;
    } others[] = {
        {"\xff\xfe", "is UTF-16; save it as UTF-8 (in Excel, \"CSV UTF-8\")"},
        {"\xfe\xff", "is UTF-16; save it as UTF-8 (in Excel, \"CSV UTF-8\")"},
        {"PK\3\4", "is a workbook or a zip archive; save it as CSV"},
        {"\xd0\xcf\x11\xe0", "is an Excel workbook; save it as CSV"},
        {"PAR1\x15", "is a Parquet file; save it as CSV or JSON Lines"},
        {"\x1f\x8b", "is compressed; unpack it first"},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (span_starts_with(start, others[i].start))
            return FAIL(error, MMT_ERROR_FORMAT, "%s %s", name, others[i].cause);
    return MMT_OK;
}

/* Content decides first, then the extension. */
static mmt_status start_file(manifest *list, mmt_error *error) {
    line_reader *lines = &list->lines;
    TRY(lines_hold(lines, 1, error));
    const byte_span start = trim((byte_span){(const uint8_t *)lines->held.data, lines->held.size});
    TRY(refuse_other_files(start, list->name, error));
    const byte_span inside = span_starts_with(start, "[") ? trim(span_from(start, 1)) : (byte_span){0};
    if (span_starts_with(inside, "{"))
        return FAIL(error, MMT_ERROR_FORMAT,
                    "%s is one JSON array; a manifest has one object a line (jq -c '.[]' converts it)",
                    list->name);
    const bool json =
        !start.size || span_starts_with(start, "{") || has_extension(list->name, ".jsonl .ndjson");
    list->kind = json ? MANIFEST_JSON : MANIFEST_TABLE;
    if (json)
        return MMT_OK;
    TRY(lines_hold(lines, LOOK_AHEAD, error));
    return table_start(&list->table, lines, error);
}

mmt_status manifest_open(manifest *list, const char *path, mmt_error *error) {
    *list = (manifest){.name = path, .base = "", .lines.descriptor = -1};
    if (file_is_folder(path) && strcmp(path, "-") != 0) {
        list->kind = MANIFEST_FOLDER;
        list->base = path[strlen(path) - 1] == '/' ? path : LASTING_TEXT("%s/", path);
        return folder_list(&list->folder, list->base, error);
    }
    const bool standard = strcmp(path, "-") == 0;
    list->name = list->lines.name = standard ? "stdin" : path;
    list->lines.descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat about;
    if (list->lines.descriptor < 0 || fstat(list->lines.descriptor, &about) != 0)
        return file_error(list->name, error);
    list->piped = standard || !S_ISREG(about.st_mode);
    if (!list->piped)
        list->base = folder_of(path);
    list->kind = MANIFEST_JSON;
    return standard ? MMT_OK : start_file(list, error);
}

void manifest_close(manifest *list) {
    if (list->lines.descriptor >= 0)
        close(list->lines.descriptor);
    buffer_free(&list->lines.held);
    buffer_free(&list->folder.names);
    buffer_free(&list->folder.offsets);
}

mmt_status manifest_rewind(manifest *list, mmt_error *error) {
    list->count = list->checksum = 0;
    if (list->kind == MANIFEST_FOLDER)
        return MMT_OK;
    buffer_free(&list->lines.held);
    list->lines = (line_reader){.descriptor = list->lines.descriptor, .name = list->name};
    if (lseek(list->lines.descriptor, 0, SEEK_SET) != 0)
        return file_error(list->name, error);
    return start_file(list, error);
}

bool manifest_would_wait(const manifest *list) {
    return list->piped && !lines_ready(&list->lines);
}

static void check_cells(item *entry, arena *memory) {
    const byte_span *cells = entry->cells;
    for (column which = 0; which < COLUMN_COUNT; which++)
        if (which != COLUMN_TEXT && cells[which].size && memchr(cells[which].data, 0, cells[which].size))
            ITEM_PROBLEM(entry, memory, "a NUL byte in \"%s\"", column_names[which]);
    if (entry->line && cells[COLUMN_ID].size && !is_utf8(cells[COLUMN_ID]))
        ITEM_PROBLEM(entry, memory, "the id is not UTF-8; save the manifest as UTF-8");
}

/* A path typed on Windows has backslashes, which a name here may have too. */
static const char *locate(const char *base, const char *typed, arena *memory) {
    base = typed[0] == '/' ? "" : base;
    char *path = must(arena_printf(memory, "%s%s", base, typed));
    if (strchr(typed, '\\') && !file_exists(path))
        for (char *slash = path + strlen(base); (slash = strchr(slash, '\\'));)
            *slash = '/';
    return path;
}

static uint32_t add_to_checksum(uint32_t checksum, const item *entry) {
    size_t sizes[COLUMN_COUNT + 1] = {[COLUMN_COUNT] = entry->line};
    for (column which = 0; which < COLUMN_COUNT; which++)
        if (entry->cells[which].data) {
            sizes[which] = entry->cells[which].size + 1;
            checksum = (uint32_t)crc32_z(checksum, entry->cells[which].data, sizes[which]);
        }
    if (entry->problem)
        checksum = (uint32_t)crc32_z(checksum, (const Bytef *)entry->problem, strlen(entry->problem));
    return (uint32_t)crc32_z(checksum, (const Bytef *)sizes, sizeof sizes);
}

mmt_status manifest_next(manifest *list, arena *memory, item **next, mmt_error *error) {
    item *entry = must(arena_zeroed(memory, 1, sizeof *entry));
    bool found = false;
    *next = NULL;
    if (list->kind == MANIFEST_FOLDER)
        found = folder_item(&list->folder, list->base, list->count, memory, entry);
    else if (list->kind == MANIFEST_JSON)
        TRY(json_lines_next(&list->lines, memory, entry, &found, error));
    else
        TRY(table_next(&list->table, &list->lines, memory, entry, &found, error));
    if (!found)
        return MMT_OK;

    check_cells(entry, memory);
    entry->id = (const char *)entry->cells[COLUMN_ID].data;
    if (!entry->id) {
        entry->id = must(arena_printf(memory, "%zu", list->count));
        entry->id_is_number = true;
    }
    if (entry->cells[COLUMN_IMAGE].size)
        entry->image = locate(list->base, (const char *)entry->cells[COLUMN_IMAGE].data, memory);
    list->checksum = add_to_checksum(list->checksum, entry);
    list->count++;
    *next = entry;
    return MMT_OK;
}
