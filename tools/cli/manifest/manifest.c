#include "cli/manifest/manifest.h"

#include "cli/common/paths.h"

#include <zlib.h>

enum { LOOK_AHEAD = 64 << 10, TAR_MARK_AT = 257 };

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
    if (start.size > TAR_MARK_AT && span_starts_with(span_from(start, TAR_MARK_AT), "ustar"))
        return FAIL(error, MMT_ERROR_FORMAT, "%s is a tar shard; unpack it, and give its folder", name);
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
    return table_start(&list->table, lines, &list->names, error);
}

mmt_status manifest_open(manifest *list, const char *path, const char *columns, mmt_error *error) {
    *list = (manifest){.name = path, .base = "", .lines.descriptor = -1, .table.map = &list->map};
    TRY(column_map_parse(columns ? columns : "", &list->map, error));
    if (file_is_folder(path) && strcmp(path, "-") != 0) {
        list->kind = MANIFEST_FOLDER;
        list->base = !*path_name(path) ? path : LASTING_TEXT("%s/", path);
        return folder_list(&list->folder, list->base, error);
    }
    const bool standard = strcmp(path, "-") == 0;
    list->name = list->lines.name = standard ? "stdin" : path;
    list->lines.descriptor = standard ? system_duplicate(STANDARD_INPUT) : system_open(path, OPEN_READ);
    file_facts about;
    if (list->lines.descriptor < 0 || !system_describe_open(list->lines.descriptor, &about))
        return file_error(list->name, error);
    list->piped = standard || about.kind != KIND_FILE;
    if (!list->piped)
        list->base = folder_of(path);
    list->kind = MANIFEST_JSON;
    return standard ? MMT_OK : start_file(list, error);
}

void manifest_close(manifest *list) {
    if (list->lines.descriptor >= 0)
        system_close(list->lines.descriptor);
    buffer_free(&list->lines.held);
    buffer_free(&list->folder.names);
}

mmt_status manifest_rewind(manifest *list, mmt_error *error) {
    list->count = list->checksum = 0;
    if (list->kind == MANIFEST_FOLDER)
        return MMT_OK;
    buffer_free(&list->lines.held);
    list->lines = (line_reader){.descriptor = list->lines.descriptor, .name = list->name};
    if (!system_seek(list->lines.descriptor, 0))
        return file_error(list->name, error);
    return start_file(list, error);
}

bool manifest_give_up_quotes(manifest *list) {
    const bool now = list->table.stray_quote && !list->table.unquoted;
    list->table.unquoted |= now;
    return now;
}

bool manifest_would_wait(const manifest *list) {
    return list->piped && !lines_ready(&list->lines);
}

static void use_stand_ins(const manifest *list, item *entry, arena *memory) {
    byte_span *cells = entry->cells;
    for (size_t which = 0; which < STAND_INS; which++) {
        if (!list->wants[which] || cells[which].data || (which == COLUMN_TEXT && cells[COLUMN_TOKENS].data))
            continue;
        cells[which] = cells[OWN_COLUMNS + which];
        if (entry->ambiguous[which])
            ITEM_PROBLEM(entry, memory, "several columns could be the %s. " COLUMNS_HINT,
                         column_names[which]);
    }
}

static void check_cells(item *entry, arena *memory) {
    const byte_span *cells = entry->cells;
    for (size_t which = 0; which < OWN_COLUMNS; which++)
        if (which != COLUMN_TEXT && cells[which].size && memchr(cells[which].data, 0, cells[which].size))
            ITEM_PROBLEM(entry, memory, "a NUL byte in \"%s\"", column_names[which]);
    if (entry->line && cells[COLUMN_ID].size && !is_utf8(cells[COLUMN_ID]))
        ITEM_PROBLEM(entry, memory, "the id is not UTF-8; save the manifest as UTF-8");
}

/* A path typed on Windows has backslashes, which a name here may have too. */
static const char *locate(const char *base, const char *typed, arena *memory) {
    base = system_is_absolute(typed) || path_is_address(typed) ? "" : base;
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
        TRY(json_lines_next(&list->lines, &list->map, &list->names, memory, entry, &found, error));
    else
        TRY(table_next(&list->table, &list->lines, memory, entry, &found, error));
    if (!found)
        return MMT_OK;

    list->checksum = add_to_checksum(list->checksum, entry);
    use_stand_ins(list, entry, memory);
    check_cells(entry, memory);
    entry->id = (const char *)entry->cells[COLUMN_ID].data;
    if (!entry->id) {
        entry->id = must(arena_printf(memory, "%zu", list->count));
        entry->id_is_number = true;
    }
    if (entry->cells[COLUMN_IMAGE].size)
        entry->image = locate(list->base, (const char *)entry->cells[COLUMN_IMAGE].data, memory);
    list->count++;
    *next = entry;
    return MMT_OK;
}
