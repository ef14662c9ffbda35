/* CSV and TSV, as spreadsheets save them and people type them. */
#include "cli/manifest/readers.h"

#include <zlib.h>

enum { HEADER_WITHIN = 50, NO_SEPARATOR = -1 };

/* One row, which runs over several lines where a quoted cell has line breaks. */
typedef struct row_scanner {
    table_reader *table;
    line_reader *lines;
    int separator;
    byte_span rest; /* of the present line */
    bool more;      /* there is another cell */
    bool quoted;    /* the last cell was */
    buffer cell;    /* holds it, if so */
} row_scanner;

/* What a row holds, whether it is a header or an item. */
typedef struct row_summary {
    size_t cells, filled;       /* how many in all, and up to the last that is not empty */
    size_t place[COLUMN_COUNT]; /* of cells that are a column's name, from 1 */
    size_t known, others;       /* different names among them: our own, and stand-ins */
    bool ambiguous[STAND_INS];
    const char *twice; /* a name that is there twice, or NULL */
} row_summary;

static byte_span skip_spaces(byte_span text, int separator) {
    while (text.size && (text.data[0] == ' ' || text.data[0] == '\t') && text.data[0] != separator)
        text = span_from(text, 1);
    return text;
}

/* Adds to `cell` up to the closing quote, and skips that. False if the line ends first. */
static bool take_to_quote(byte_span *text, buffer *cell) {
    for (;;) {
        const uint8_t *quote = memchr(text->data, '"', text->size);
        const size_t length = quote ? (size_t)(quote - text->data) : text->size;
        put_bytes(cell, text->data, length);
        if (!quote)
            return false;
        *text = span_from(*text, length + 1);
        if (!span_starts_with(*text, "\""))
            return true;
        put_text(cell, "\"");
        *text = span_from(*text, 1);
    }
}

/* Sets row->quoted, unless the quotes turn out to be part of the text, as in: "Hello" she said */
static mmt_status scan_quoted(row_scanner *row, byte_span text, mmt_error *error) {
    const size_t first_line = row->lines->number;
    row->cell.size = 0;
    text = span_from(text, 1);
    while (text.data && !take_to_quote(&text, &row->cell)) {
        put_text(&row->cell, "\n");
        TRY(lines_next(row->lines, &text, error));
        if (row->cell.size > LONGEST_LINE)
            text.data = NULL;
    }
    /* Many TSV files quote nothing, and then one text's opening quote would swallow rows up to another's. */
    const bool swallowed = row->separator == '\t' && row->lines->number > first_line &&
                           span_contains((byte_span){(const uint8_t *)row->cell.data, row->cell.size}, "\t");
    if (text.data && !swallowed) {
        text = skip_spaces(text, row->separator);
        row->quoted = !text.size || text.data[0] == row->separator;
        if (row->quoted)
            row->rest = text;
        if (row->quoted || row->lines->number == first_line)
            return MMT_OK;
    }
    row->table->stray_quote = row->separator == '\t';
    return FAIL(error, MMT_ERROR_FORMAT,
                "%s:%zu: a cell opens with a quote that is never closed (a quote within a "
                "quoted cell is written twice)",
                row->lines->name, first_line);
}

/* *cell lasts until the next call. */
static mmt_status scan_cell(row_scanner *row, byte_span *cell, mmt_error *error) {
    const byte_span start = skip_spaces(row->rest, row->separator);
    row->quoted = false;
    if (span_starts_with(start, "\"") && !row->table->unquoted)
        TRY(scan_quoted(row, start, error));
    if (row->quoted) {
        *cell = (byte_span){(const uint8_t *)(row->cell.data ? row->cell.data : ""), row->cell.size};
    } else {
        const uint8_t *end =
            row->separator == NO_SEPARATOR ? NULL : memchr(row->rest.data, row->separator, row->rest.size);
        *cell = (byte_span){row->rest.data, end ? (size_t)(end - row->rest.data) : row->rest.size};
        row->rest = span_from(row->rest, cell->size);
    }
    *cell = trim(*cell);
    row->more = row->rest.size > 0;
    row->rest = span_from(row->rest, row->more);
    return MMT_OK;
}

static void note_name(row_summary *summary, size_t name) {
    if (name == COLUMN_COUNT)
        return;
    if (!summary->place[name]) {
        summary->place[name] = summary->cells;
        ++*(name < OWN_COLUMNS ? &summary->known : &summary->others);
    } else if (name < OWN_COLUMNS) {
        summary->twice = column_names[name];
    } else {
        summary->ambiguous[name - OWN_COLUMNS] = true;
    }
}

/* Reads the row that starts with `line`. With an `entry`, the table's columns go into it. */
static mmt_status scan_row(line_reader *lines, byte_span line, int separator, table_reader *table,
                           arena *memory, item *entry, row_summary *summary, mmt_error *error) {
    row_scanner row = {table, lines, .separator = separator, .rest = line, .more = true};
    *summary = (row_summary){0};
    mmt_status status = MMT_OK;
    for (byte_span cell; row.more && (status = scan_cell(&row, &cell, error)) == MMT_OK;) {
        summary->cells++;
        if (cell.size || (row.quoted && separator == NO_SEPARATOR)) /* in one column, "" is an empty text */
            summary->filled = summary->cells;
        note_name(summary, column_named(table->map, cell));
        for (column which = 0; entry && which < COLUMN_COUNT; which++)
            if (table->place[which] == summary->cells)
                item_set(entry, which, cell, memory);
    }
    buffer_free(&row.cell);
    return status;
}

/* 0 unless it names an input. A stand-in counts for less than one of our own names. */
static size_t header_score(const row_summary *row) {
    const bool has_input =
        row->place[COLUMN_IMAGE] || row->place[COLUMN_TEXT] || row->place[COLUMN_TOKENS] || row->others;
    return has_input ? 3 * row->known + 2 * row->others : 0;
}

static bool is_better_header(const row_summary *row, const row_summary *best, bool same_line) {
    const size_t score = header_score(row);
    return score > header_score(best) ||
           (same_line && score && score == header_score(best) && row->cells > best->cells);
}

/* The best header so far. */
typedef struct header_search {
    row_summary row;
    int separator;
    byte_span line;
    line_reader after;
    bool has_items; /* a line below it has as many cells */
} header_search;

static header_search try_line(table_reader *table, header_search best, const line_reader *ahead,
                              byte_span line) {
    static const int separators[] = {NO_SEPARATOR, ',', ';', '\t', '|'};
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        header_search trial = {.separator = separators[i], .line = line, .after = *ahead};
        if (scan_row(&trial.after, line, trial.separator, table, NULL, NULL, &trial.row, NULL) != MMT_OK)
            continue;
        if (is_better_header(&trial.row, &best.row, best.line.data == line.data))
            best = trial;
        else if (trial.separator == best.separator && trial.row.filled && trial.row.cells == best.row.cells)
            best.has_items = true;
    }
    return best;
}

static void use_header(table_reader *table, const row_summary *header, byte_span line) {
    memcpy(table->place, header->place, sizeof table->place);
    memcpy(table->ambiguous, header->ambiguous, sizeof table->ambiguous);
    table->named = header->filled;
    table->widest = size_max(table->widest, header->cells);
    table->header_checksum = crc32_z(0, line.data, line.size);
}

static const char *shown_names(byte_span line) {
    char *names =
        LASTING_TEXT("%.*s", (int)size_min(line.size, 150), line.size ? (const char *)line.data : "");
    for (char *tab = names; (tab = strchr(tab, '\t'));)
        *tab = ',';
    return names;
}

/* The header is the line, among the first, that names most of our columns: a title may name one too. */
mmt_status table_start(table_reader *table, line_reader *lines, const char **names, mmt_error *error) {
    *table = (table_reader){table->map, .unquoted = table->unquoted};
    byte_span first = {0};
    header_search best = {0};
    line_reader ahead = *lines;
    ahead.ended = true;
    byte_span line;
    while (ahead.number < HEADER_WITHIN && lines_next(&ahead, &line, NULL) == MMT_OK && line.data) {
        first = first.size ? first : trim(line);
        table->fenced |= ahead.number == 1 && span_starts_with(line, "```");
        const header_search next = try_line(table, best, &ahead, line);
        if (best.has_items && (best.row.known || best.row.cells > 1) && next.line.data == line.data)
            return FAIL(error, MMT_ERROR_FORMAT,
                        "%s: line %zu or line %zu could be the header; remove a title, or put quotes around "
                        "a text",
                        lines->name, best.after.number, ahead.number);
        best = next;
    }
    table->stray_quote = false;
    *names = shown_names(best.line.data ? best.line : first);
    const bool in_a_list =
        !best.row.known && best.row.cells == 1 && best.after.number > 1; /* a word such as "title" */
    if (!header_score(&best.row) || in_a_list)
        return FAIL(error, MMT_ERROR_FORMAT,
                    "%s: no header: none of the first %d lines names a column image, text or tokens. The "
                    "first has: %s. " COLUMNS_HINT,
                    lines->name, HEADER_WITHIN, *names);
    if (best.row.twice)
        return FAIL(error, MMT_ERROR_FORMAT, "%s:%zu: two columns are named %s", lines->name,
                    best.after.number, best.row.twice);
    best.after.ended = lines->ended;
    *lines = best.after;
    table->separator = best.separator;
    use_header(table, &best.row, best.line);
    return MMT_OK;
}

/* A code fence, or the rule under a table's header. */
static bool is_markdown(const table_reader *table, byte_span line) {
    bool rule = table->separator == '|' && !table->started && span_contains(line, "--");
    for (size_t i = 0; rule && i < line.size; i++)
        rule = line.data[i] && strchr("|-: ", line.data[i]);
    return rule || (table->fenced && span_is(trim(line), "```"));
}

/* Joined files repeat the header, perhaps in another order. One name alone could be a text, so then the whole
 * line must be the same. */
static bool is_header(const table_reader *table, const row_summary *row, byte_span line) {
    for (size_t which = 0; which < OWN_COLUMNS; which++)
        if (!row->place[which] != !table->place[which])
            return false;
    return row->known + row->others > 1 ||
           (row->filled > 1 && crc32_z(0, line.data, line.size) == table->header_checksum);
}

mmt_status table_next(table_reader *table, line_reader *lines, arena *memory, item *entry, bool *found,
                      mmt_error *error) {
    row_summary row = {0};
    while (!*found) {
        byte_span line;
        TRY(lines_next(lines, &line, error));
        if (!line.data)
            return MMT_OK;
        *entry = (item){.line = lines->number};
        if (is_markdown(table, line))
            continue;
        TRY(scan_row(lines, line, table->separator, table, memory, entry, &row, error));
        if (lines->number == entry->line && is_header(table, &row, line)) /* a second line would end `line` */
            use_header(table, &row, line);
        else
            *found = row.filled > 0;
    }
    /* Some writers end every row but the header with a separator. */
    if (!table->started && row.filled <= table->named)
        table->widest = size_max(table->widest, row.cells);
    table->started = true;
    memcpy(entry->ambiguous, table->ambiguous, sizeof entry->ambiguous);
    if (row.filled > table->named || row.cells > table->widest)
        ITEM_PROBLEM(entry, memory,
                     "%zu cells under %zu column names; put quotes around a text that has a %s in it",
                     row.cells, table->named, table->separator == ',' ? "comma" : "separator");
    return MMT_OK;
}
