#include "settings/spelling.h"

#include "base/size.h"

#include <math.h>
#include <stdio.h>

/* Other words for a choice. The numbers are Pillow's. */
static const struct {
    const char *word, *choice;
} synonyms[] = {
    {"true", "yes"},
    {"on", "yes"},
    {"1", "yes"},
    {"false", "no"},
    {"off", "no"},
    {"0", "no"},
    {"2", "bilinear"},
    {"3", "bicubic"},
    {"gelu_python", "gelu"},
    {"gelu_new", "gelu_tanh"},
    {"gelu_pytorch_tanh", "gelu_tanh"},
    {"single_label_classification", "softmax"},
    {"multi_label_classification", "sigmoid"},
    {"regression", "raw"},
};

enum { MAX_SIDE = 65535 };

/* What a kind of number may be: one of them or `many`, or else the `word`. */
typedef struct number_rule {
    bool whole;
    double least, most;
    size_t many;
    const char *word;
    const char *description;
} number_rule;

static const number_rule number_rules[] = {
    [VALUE_COUNT] = {true, 1, INT32_MAX, 1, NULL, "a whole number from 1 to 2147483647"},
    [VALUE_INDEX] = {true, 0, INT32_MAX, 1, NULL, "a whole number from 0 to 2147483647"},
    [VALUE_LENGTH] = {true, 1, INT32_MAX, 1, "none", "a length of 1 or more, or none"},
    [VALUE_PATCH] = {true, 1, MAX_SIDE, 2, NULL, "the side of a square, from 1 to 65535"},
    [VALUE_SIZES] = {true, 1, MAX_SIDE, 2, NULL, "N or HxW, with sides from 1 to 65535"},
    [VALUE_RESIZE] = {true, 1, MAX_SIDE, 2, "stretch", "stretch, N or HxW, with sides from 1 to 65535"},
    [VALUE_SCALE] = {false, 1e-30, 1e30, 1, NULL, "a number above 0, such as 0.5 or 1e-5"},
    [VALUE_SHARE] = {false, 0, 1, 1, NULL, "a number from 0 to 1"},
    [VALUE_OFFSETS] = {false, -1e30, 1e30, 3, NULL, "one number or three, such as 0.485,0.456,0.406"},
    [VALUE_SCALES] = {false, 1e-30, 1e30, 3, NULL, "one number above 0 or three, such as 0.229,0.224,0.225"},
    [VALUE_SCORE_SCALE] = {false, 1e-30, 1e30, 1, "sqrt",
                           "a number above 0, or sqrt for 1/sqrt(inner channels)"},
    [VALUE_COLOUR] = {true, 0, 255, 3, "none", "white, black, R,G,B with values from 0 to 255, or none"},
    [VALUE_WINDOW] = {true, 1, MAX_SIDE, 3, "none", "none, N or TxHxW, with sides from 1 to 65535"},
};

/* ---- Words ---- */

static int folded(char letter) {
    if (letter == '-' || letter == ' ')
        return '_';
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Whether `typed` is the first `length` letters of `word`. */
static bool is_typed(const char *typed, const char *word, size_t length) {
    typed += strspn(typed, SPACES);
    size_t i = 0;
    while (i < length && folded(typed[i]) == folded(word[i]))
        i++;
    return i == length && !typed[i + strspn(typed + i, SPACES)];
}

bool same_word(const char *typed, const char *word) {
    return is_typed(typed, word, strlen(word));
}

mmt_status spell_choice(const char *choices, const char *name, const char *typed, char out[LONGEST_VALUE],
                        mmt_error *error) {
    const char *word = typed;
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (same_word(typed, synonyms[i].word))
            word = synonyms[i].choice;
    for (const char *choice = choices; *choice; choice += strspn(choice, "|")) {
        const size_t length = strcspn(choice, "|");
        if (is_typed(word, choice, length)) {
            snprintf(out, LONGEST_VALUE, "%.*s", (int)length, choice);
            return MMT_OK;
        }
        choice += length;
    }
    return FAIL(error, MMT_ERROR_UNSUPPORTED, "%s is '%.100s', which is not supported; use %s", name, typed,
                choices);
}

/* ---- Numbers ---- */

number_text number_exact(double value) {
    const number_text brief = number_format(value, 15);
    return number_parse(brief.text, NULL) == value ? brief : number_format(value, 17);
}

/* A decimal number, or a fraction of two, that is all of `text`; otherwise NaN. */
static double parse_number(const char *text, size_t length) {
    char word[LONGEST_VALUE];
    if (length >= sizeof word || strspn(text, "0123456789+-.eE/") < length)
        return NAN;
    snprintf(word, sizeof word, "%.*s", (int)length, text);
    const char *end;
    double value = number_parse(word, &end);
    if (end > word && *end == '/')
        value /= number_parse(end + 1, &end);
    return *end ? NAN : value;
}

size_t parse_numbers(const char *text, double values[MAX_NUMBERS]) {
    static const char separators[] = SPACES ",;xX[]()\"×";
    size_t count = 0;
    while (*(text += strspn(text, separators))) {
        if (count == MAX_NUMBERS)
            return 0;
        const size_t length = strcspn(text, separators);
        values[count++] = parse_number(text, length);
        text += length;
    }
    return count;
}

static bool write_numbers(value_kind kind, const char *text, char *out) {
    const number_rule *rule = &number_rules[kind];
    if (rule->word && same_word(text, rule->word))
        return snprintf(out, LONGEST_VALUE, "%s", rule->word) > 0;
    double values[MAX_NUMBERS];
    if (kind == VALUE_COLOUR)
        text = same_word(text, "white") ? "255,255,255" : same_word(text, "black") ? "0,0,0" : text;
    size_t count = parse_numbers(text, values);
    if (kind == VALUE_PATCH && count == 2)
        count = values[0] == values[1];
    if (count != 1 && count != rule->many)
        return false;
    for (size_t i = 0, length = 0; i < count; i++) {
        if (!(values[i] >= rule->least && values[i] <= rule->most) ||
            (rule->whole && values[i] != floor(values[i])))
            return false;
        const char *separator = rule->whole && kind != VALUE_COLOUR ? "x" : ",";
        length += (size_t)snprintf(out + length, LONGEST_VALUE - length, "%s%s", i ? separator : "",
                                   number_exact(values[i]).text);
    }
    return true;
}

mmt_status spell_numbers(value_kind kind, const char *name, const char *typed, char out[LONGEST_VALUE],
                         mmt_error *error) {
    if (write_numbers(kind, typed, out))
        return MMT_OK;
    return FAIL(error, MMT_ERROR_SETTING, "%s is '%.100s', and must be %s", name, typed,
                number_rules[kind].description);
}
