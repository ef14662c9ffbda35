#include "text/token_file.h"

#include "base/npy.h"
#include "base/number.h"
#include "text/text_file.h"

enum { MAX_DEPTH = 16, LONGEST_NUMBER = 63 };

#define ONE_SEQUENCE "a token file holds one sequence (a batch takes many)"

/* Without brackets, only the look of the lines tells a table from one sequence that was wrapped. */
typedef struct line_survey {
    size_t count;         /* finished lines that hold ids, from the first that holds several */
    size_t width;         /* ids so far in the current line */
    size_t first_width;   /* and in the first */
    int32_t first_id;     /* of the first line */
    bool ragged, varied;  /* lines differ in width; they start with different ids */
    bool single;          /* a line holds just one id */
    const uint8_t *place; /* the start of the second line */
} line_survey;

typedef struct parser {
    text_file file;
    byte_span rest;
    token_file *result;
    bool is_mask; /* true and false stand for 1 and 0 */
    mmt_error *error;
    bool labelled;               /* a name such as "ids" stood before them */
    size_t depth, id_depth;      /* open brackets now, and round the first id */
    uint8_t closers[MAX_DEPTH];  /* what will close each of them */
    size_t items[MAX_DEPTH + 1]; /* so far, at each open depth */
    size_t long_depth;           /* 1 + the one depth at which there may be several items; 0 until known */
    line_survey lines;
    size_t fields;          /* runs of ids with nothing but a comma between them */
    byte_span comma_number; /* the first field that looks like 1,234 or 12,0 */
    bool commas_separate;   /* some field with a comma looks like neither */
} parser;

#define REFUSE(p, place, ...) FAIL_AT(&(p)->file, place, (p)->error, MMT_ERROR_FORMAT, __VA_ARGS__)

static bool is_one_of(uint8_t c, const char *set) {
    return c && strchr(set, c);
}

static uint8_t peek(const parser *p) {
    return p->rest.size ? p->rest.data[0] : 0;
}

static void skip(parser *p, size_t count) {
    p->rest = span_from(p->rest, count);
}

static void skip_over(parser *p, const char *set) {
    while (is_one_of(peek(p), set))
        skip(p, 1);
}

static size_t length_of_run(byte_span text, const char *set) {
    size_t length = 0;
    while (length < text.size && is_one_of(text.data[length], set))
        length++;
    return length;
}

/* In any letter case. */
static bool is_named(byte_span word, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;
        while (same < word.size && lower_ascii(word.data[same]) == (uint8_t)names[i][same])
            same++;
        if (same == word.size && !names[i][same])
            return true;
    }
    return false;
}

static void end_line(line_survey *lines) {
    if (!lines->count && lines->width == 1)
        lines->width = 0; /* pandas heads its column with a 0 */
    if (!lines->width)
        return;
    if (lines->count++ == 0)
        lines->first_width = lines->width;
    lines->ragged |= lines->width != lines->first_width;
    lines->single |= lines->width == 1;
    lines->width = 0;
}

static void survey_id(line_survey *lines, int32_t id, const uint8_t *place) {
    if (lines->width++)
        return;
    if (lines->count == 0)
        lines->first_id = id;
    if (lines->count == 1)
        lines->place = place;
    lines->varied |= id != lines->first_id;
}

static void survey_field(parser *p) {
    static const char DIGITS[] = "0123456789";
    const size_t whole = length_of_run(p->rest, DIGITS);
    const byte_span after = span_from(p->rest, whole);
    p->fields++;
    if (after.size < 2 || after.data[0] != ',' || !is_digit(after.data[1]))
        return;
    const byte_span tail = span_from(after, 1);
    const size_t digits = length_of_run(tail, DIGITS);
    const bool more = tail.size > digits + 1 && tail.data[digits] == ',' && is_digit(tail.data[digits + 1]);
    const bool exponent = tail.size > digits && is_one_of(tail.data[digits], "eE");
    if (more || !((whole <= 3 && digits == 3) || length_of_run(tail, "0") == digits || exponent))
        p->commas_separate = true;
    else if (!p->comma_number.size)
        p->comma_number = (byte_span){p->rest.data, whole + 1 + digits};
}

/* As in a shape such as (1, 32) or (32, 1), only one depth of brackets may hold more than one item. */
static mmt_status count_item(parser *p) {
    if (++p->items[p->depth] != 2)
        return MMT_OK;
    if (p->long_depth && p->long_depth != p->depth + 1)
        return REFUSE(p, p->rest.data, "a table of several sequences; " ONE_SEQUENCE);
    p->long_depth = p->depth + 1;
    return MMT_OK;
}

static mmt_status open_bracket(parser *p) {
    if (p->depth == MAX_DEPTH)
        return FAIL_AT(&p->file, p->rest.data, p->error, MMT_ERROR_LIMIT,
                       "brackets nest deeper than the limit of %d", MAX_DEPTH);
    TRY(count_item(p));
    p->closers[p->depth++] = peek(p) == '[' ? ']' : ')';
    p->items[p->depth] = 0;
    skip(p, 1);
    return MMT_OK;
}

static mmt_status close_bracket(parser *p) {
    if (!p->depth || p->closers[p->depth - 1] != peek(p))
        return REFUSE(p, p->rest.data, "'%c' closes nothing", peek(p));
    p->depth--;
    skip(p, 1);
    return MMT_OK;
}

static bool parse_number(byte_span word, double *value) {
    char text[LONGEST_NUMBER + 1];
    if (word.size > LONGEST_NUMBER)
        return false;
    size_t digits = 0;
    for (*value = 0; digits < word.size && is_digit(word.data[digits]); digits++)
        *value = *value * 10 + (word.data[digits] - '0');
    if (digits == word.size)
        return true;
    memcpy(text, word.data, word.size);
    text[word.size] = '\0';
    const char *end;
    *value = number_parse(text, &end);
    return !*end && length_of_run(word, "0123456789.eE+-") == word.size;
}

static mmt_status read_id(parser *p, byte_span word, double id) {
    TRY(text_file_blame(&p->file, word.data, id_check(id, p->result->vocab_size, p->error), p->error));
    if (!p->result->ids.count)
        p->id_depth = p->depth;
    if (p->depth != p->id_depth)
        return REFUSE(p, word.data, "%.*s is not inside the same brackets as the ids before it", SHOWN(word));
    TRY(count_item(p));
    if (word.data - p->file.text.data < 2 || word.data[-1] != ',' || !is_digit(word.data[-2]))
        survey_field(p);
    survey_id(&p->lines, (int32_t)id, word.data);
    id_list_add(&p->result->ids, (int32_t)id);
    skip(p, word.size);
    return MMT_OK;
}

/* As in torch.tensor(...) or np.int64(...), but not torch.Size(...). */
static bool is_array_type(byte_span word) {
    static const char *const TYPES[] = {"tensor", "longtensor", "inttensor", "array",  "asarray",
                                        "int16",  "int32",      "int64",     "uint16", "uint32"};
    size_t start = word.size;
    while (start && word.data[start - 1] != '.')
        start--;
    return is_named(span_from(word, start), TYPES, COUNT_OF(TYPES));
}

/* dtype=..., device=... and shape=(...) follow the ids, up to the end of their call. */
static void skip_keywords(parser *p) {
    for (size_t depth = 0; p->rest.size && (depth || peek(p) != ')'); skip(p, 1))
        depth += (size_t)((peek(p) == '(') - (peek(p) == ')'));
}

static void skip_label_end(parser *p) {
    p->labelled = true;
    skip_over(p, "\"' \t=:");
}

static mmt_status read_word(parser *p) {
    static const char *const LABELS[] = {"input_ids", "token_ids", "token_id", "tokens",
                                         "token",     "ids",       "id"};
    byte_span word = {p->rest.data, 1};
    while (word.size < p->rest.size &&
           (is_digit(word.data[word.size]) || !is_one_of(word.data[word.size], " \t\r\n,;[]()\"'#=:")))
        word.size++;
    double id;
    if (parse_number(word, &id))
        return read_id(p, word, id);
    if (p->is_mask && is_named(word, (const char *[]){"false", "true"}, 2))
        return read_id(p, word, lower_ascii(word.data[0]) == 't');
    skip(p, word.size);
    if (span_contains(word, "...") || span_contains(word, "\xE2\x80\xA6"))
        return REFUSE(p, word.data, "an ellipsis stands where ids were left out; print them with .tolist()");
    if (peek(p) == '=' && p->depth && p->closers[p->depth - 1] == ')' && p->items[p->depth])
        skip_keywords(p);
    else if (!p->items[0] && !p->labelled && is_named(word, LABELS, COUNT_OF(LABELS)))
        skip_label_end(p);
    else if (peek(p) != '(' || !is_array_type(word))
        return REFUSE(
            p, word.data,
            "\"%.*s\" is not an id: give words with the option \"text\", and start a comment with #",
            SHOWN(word));
    return MMT_OK;
}

/* A spreadsheet's failed cell, such as #REF! or #N/A, is refused. It would otherwise pass for a comment and
 * hide the rest of its row. */
static mmt_status check_comment(const parser *p) {
    const byte_span cell = {p->rest.data, length_of_run(p->rest, "#ABCDEFGHIJKLMNOPQRSTUVWXYZ/0!?")};
    if (span_is(cell, "#N/A") || (cell.size > 3 && is_one_of(cell.data[cell.size - 1], "!?")))
        return REFUSE(p, cell.data, "%.*s is a spreadsheet's error, not an id", SHOWN(cell));
    return MMT_OK;
}

static mmt_status read_next(parser *p) {
    switch (peek(p)) {
    case '[':
    case '(':
        return open_bracket(p);
    case ']':
    case ')':
        return close_bracket(p);
    case '#':
    case '\r':
    case '\n':
        TRY(check_comment(p));
        span_take_line(&p->rest);
        end_line(&p->lines);
        return MMT_OK;
    case ' ':
    case '\t':
    case ',':
    case ';':
    case '"':
    case '\'':
        skip(p, 1);
        return MMT_OK;
    default:
        return read_word(p);
    }
}

/* Moves to the next value of this key, in JSON or in a printed dict. */
static bool find_key(parser *p, const char *name) {
    for (const uint8_t *key; (key = span_find(p->rest, name));) {
        skip(p, (size_t)(key - p->rest.data) + strlen(name));
        if (!is_one_of(key[-1], "\"'") || peek(p) != key[-1])
            continue;
        skip(p, 1);
        skip_over(p, " \t\r\n");
        if (peek(p) == ':') {
            skip(p, 1);
            return true;
        }
    }
    return false;
}

static bool inside_value(const parser *p) {
    return p->rest.size && (p->depth || !p->items[0]);
}

/* Counts the flags of the object's "attention_mask", and those of them that come before the padding. */
static mmt_status read_mask(const parser *object, size_t *length, size_t *unmasked) {
    token_file flags = {.vocab_size = 2};
    parser mask = {object->file, object->rest, &flags, .is_mask = true, .error = object->error};
    object->result->masked = object->result->follow_mask && find_key(&mask, "attention_mask");
    while (object->result->masked && inside_value(&mask)) {
        TRY(error_at(mask.error, read_next(&mask), "attention_mask"));
        if (flags.ids.count == *length)
            continue;
        if (flags.ids.last && *unmasked < *length)
            return REFUSE(&mask, mask.rest.data,
                          "\"attention_mask\" has a 0 before a 1; pad only on the right");
        *unmasked += (size_t)flags.ids.last;
        ++*length;
    }
    return MMT_OK;
}

static mmt_status read_object(parser *p) {
    const uint8_t *start = p->rest.data;
    size_t mask_length = 0, unmasked = 0;
    TRY(read_mask(p, &mask_length, &unmasked));
    if (!find_key(p, "input_ids"))
        return REFUSE(p, start, "an object without \"input_ids\"");
    start = p->rest.data;
    while (inside_value(p))
        TRY(read_next(p));
    if (p->depth)
        return MMT_OK;
    if (p->result->ids.count && !p->id_depth)
        return REFUSE(p, start, "\"input_ids\" is not a list");
    if (!p->items[0] || !memchr(p->rest.data, '}', p->rest.size))
        return REFUSE(p, p->rest.data, "cut short: the object is never closed");
    if (find_key(p, "input_ids"))
        return REFUSE(p, p->rest.data, "a second \"input_ids\"; " ONE_SEQUENCE);
    if (p->result->masked && mask_length != p->result->ids.count)
        return REFUSE(p, start, "there are %zu ids, but \"attention_mask\" has %zu values",
                      p->result->ids.count, mask_length);
    if (p->result->masked)
        p->result->ids.count = unmasked;
    skip(p, p->rest.size);
    return MMT_OK;
}

/* What brackets would have settled. */
static mmt_status check_bare_ids(parser *p) {
    line_survey *lines = &p->lines;
    end_line(lines);
    if (p->comma_number.size && !p->commas_separate && p->fields > 1)
        return REFUSE(p, p->comma_number.data,
                      "%.*s could be one number or two ids; write numbers without commas inside, or put "
                      "[ ] around the ids",
                      SHOWN(p->comma_number));
    if (lines->count > 1 && !lines->single && !(lines->ragged && lines->varied))
        return REFUSE(p, lines->place,
                      "these %zu lines look like a table of several sequences; " ONE_SEQUENCE
                      ". If they are one, put [ ] round it",
                      lines->count);
    return MMT_OK;
}

static mmt_status read_text(parser *p) {
    while (p->rest.size) {
        const bool object = peek(p) == '{' && !p->items[0];
        TRY(object ? read_object(p) : read_next(p));
    }
    if (p->depth)
        return REFUSE(p, p->rest.data, "cut short: '%c' is missing", p->closers[p->depth - 1]);
    return p->id_depth ? MMT_OK : check_bare_ids(p);
}

static double npy_integer(const npy_array *array, size_t index) {
    const uint8_t *item = array->data + index * array->item_size;
    const size_t top = array->item_size - 1;
    const bool negative = array->kind == 'i' && item[array->big_endian ? 0 : top] >= 0x80;
    double value = negative ? -1 : 0;
    for (size_t i = 0; i <= top; i++)
        value = value * 256 + item[array->big_endian ? i : top - i];
    return value;
}

static mmt_status read_npy(byte_span content, size_t vocab_size, id_list *ids, mmt_error *error) {
    npy_array array;
    TRY(npy_parse(content, &array, error));
    if (array.count && array.kind != 'i' && array.kind != 'u')
        return FAIL(error, MMT_ERROR_FORMAT, "holds %c%zu values, and ids are integers; save astype(int)",
                    array.kind, array.item_size);
    for (size_t axis = 0; array.count && axis < array.rank; axis++)
        if (array.shape[axis] != 1 && array.shape[axis] != array.count)
            return FAIL(error, MMT_ERROR_FORMAT, "a table of %zu sequences; " ONE_SEQUENCE,
                        array.shape[axis]);
    for (size_t i = 0; i < array.count; i++) {
        const double id = npy_integer(&array, i);
        TRY(id_check_at(id, i, vocab_size, error));
        id_list_add(ids, (int32_t)id);
    }
    return MMT_OK;
}

mmt_status token_file_parse(byte_span content, const char *name, token_file *result, mmt_error *error) {
    if (npy_recognise(content))
        return error_at(error, read_npy(content, result->vocab_size, &result->ids, error), name);
    parser p = {.result = result, .error = error};
    TRY(text_file_open(content, name, &p.file, error));
    p.rest = p.file.text;
    return read_text(&p);
}
