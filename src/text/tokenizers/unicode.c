#include "text/tokenizers/unicode.h"

bool in_ranges(int32_t code, const code_range *ranges, size_t count) {
    for (size_t i = 0; i < count && code >= ranges[i].first; i++)
        if (code <= ranges[i].last)
            return true;
    return false;
}

bool is_wide_space(int32_t code) {
    static const code_range SPACES[] = {{0x85, 0x85},     {0xA0, 0xA0},     {0x1680, 0x1680},
                                        {0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F},
                                        {0x205F, 0x205F}, {0x3000, 0x3000}};
    return in_ranges(code, SPACES, COUNT_OF(SPACES));
}

bool code_points_decode(byte_span text, arena *memory, code_points *codes) {
    *codes = (code_points){ARENA_NEW(memory, int32_t, text.size), 0};
    while (codes->values && text.size)
        codes->values[codes->count++] = utf8_take(&text);
    return codes->values;
}

bool code_points_encode(code_points codes, bool lowercase, arena *memory, byte_span *text) {
    enum { DOTTED_I = 0x130, DOT_ABOVE = 0x307 }; /* the one letter whose lower case is two characters */
    uint8_t *start = arena_alloc(memory, codes.count, 4), *end = start;
    if (!start)
        return false;
    for (size_t i = 0; i < codes.count; i++) {
        const int32_t code = codes.values[i];
        if (code < 0x80)
            *end++ = lowercase ? lower_ascii((uint8_t)code) : (uint8_t)code;
        else
            end += utf8proc_encode_char(lowercase ? utf8proc_tolower(code) : code, end);
        if (lowercase && code == DOTTED_I)
            end += utf8proc_encode_char(DOT_ABOVE, end);
    }
    *text = span_between(start, end);
    return true;
}

static int combining_class(int32_t code) {
    return code < 0x300 ? 0 : utf8proc_get_property(code)->combining_class;
}

/* A stable sort in one pass for each class that occurs. utf8proc's own is quadratic in the run's length. */
static bool sort_marks(int32_t *marks, size_t count, arena *memory) {
    enum { NO_CLASS = 256 };
    int32_t *unsorted = ARENA_NEW(memory, int32_t, count);
    if (!unsorted)
        return false;
    memcpy(unsorted, marks, count * sizeof *marks);
    for (int wanted = 0, next; wanted != NO_CLASS; wanted = next) {
        next = NO_CLASS;
        for (size_t i = 0; i < count; i++) {
            const int found = combining_class(unsorted[i]);
            if (found == wanted)
                *marks++ = unsorted[i];
            else if (found > wanted && found < next)
                next = found;
        }
    }
    return true;
}

static bool order_marks(code_points codes, arena *memory) {
    for (size_t start = 0, end; start < codes.count; start = end + 1) {
        bool ordered = true;
        end = start;
        for (int before = 0, now; end < codes.count && (now = combining_class(codes.values[end])); end++) {
            ordered &= before <= now;
            before = now;
        }
        if (!ordered && !sort_marks(codes.values + start, end - start, memory))
            return false;
    }
    return true;
}

bool unicode_decompose(code_points *codes, arena *memory) {
    enum { LONGEST = 4, FIRST_COMPOSED = 0xC0 }; /* no canonical decomposition is longer */
    code_points parts = {arena_alloc(memory, codes->count, LONGEST * sizeof(int32_t)), 0};
    if (!parts.values)
        return false;
    for (size_t i = 0; i < codes->count; i++) {
        const int32_t code = codes->values[i];
        if (code < FIRST_COMPOSED)
            parts.values[parts.count++] = code;
        else
            parts.count += (size_t)utf8proc_decompose_char(code, parts.values + parts.count, LONGEST,
                                                           UTF8PROC_DECOMPOSE, NULL);
    }
    *codes = parts;
    return order_marks(parts, memory);
}

/* utf8proc 2.8 swallows U+11A7 after a Hangul syllable. It composes with nothing, so cut the text there. */
void unicode_compose(code_points *codes) {
    size_t kept = 0;
    for (size_t start = 0, end; start < codes->count; start = end) {
        for (end = start + 1; end < codes->count && codes->values[end] != 0x11A7;)
            end++;
        int32_t *piece = memmove(codes->values + kept, codes->values + start, (end - start) * sizeof *piece);
        kept += (size_t)utf8proc_normalize_utf32(piece, (utf8proc_ssize_t)(end - start),
                                                 UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    }
    codes->count = kept;
}

static bool is_case_ignorable(int32_t code) {
    static const code_range INSIDE_WORDS[] = {
        {'\'', '\''},     {'.', '.'},       {':', ':'},       {0xB7, 0xB7},
        {0x387, 0x387},   {0x55F, 0x55F},   {0x5F4, 0x5F4},   {0x2018, 0x2019},
        {0x2024, 0x2024}, {0x2027, 0x2027}, {0xFE13, 0xFE13}, {0xFE52, 0xFE52},
        {0xFE55, 0xFE55}, {0xFF07, 0xFF07}, {0xFF0E, 0xFF0E}, {0xFF1A, 0xFF1A}};
    const utf8proc_category_t category = utf8proc_category(code);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK || in_ranges(code, INSIDE_WORDS, COUNT_OF(INSIDE_WORDS));
}

/* For characters that are not case-ignorable. */
static bool is_cased(int32_t code) {
    static const code_range OTHERS[] = {{0xAA, 0xAA},      {0xBA, 0xBA},       {0x2160, 0x217F},
                                        {0x24B6, 0x24E9},  {0x1F130, 0x1F149}, {0x1F150, 0x1F169},
                                        {0x1F170, 0x1F189}};
    const utf8proc_category_t category = utf8proc_category(code);
    return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT) ||
           in_ranges(code, OTHERS, COUNT_OF(OTHERS));
}

static bool has_cased_neighbour(code_points codes, size_t index, ptrdiff_t step) {
    for (ptrdiff_t i = (ptrdiff_t)index + step; i >= 0 && (size_t)i < codes.count; i += step)
        if (!is_case_ignorable(codes.values[i]))
            return is_cased(codes.values[i]);
    return false;
}

void unicode_lower_final_sigmas(code_points codes) {
    enum { CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2 };
    for (size_t i = 0; i < codes.count; i++)
        if (codes.values[i] == CAPITAL_SIGMA && has_cased_neighbour(codes, i, -1) &&
            !has_cased_neighbour(codes, i, 1))
            codes.values[i] = FINAL_SIGMA;
}
