/* Words and numbers as people type them, and the one spelling in which a setting's value is kept. */
#pragma once

#include "base/error.h"
#include "base/number.h"

#define SPACES " \t\r\n"

enum { MAX_NUMBERS = 3, LONGEST_VALUE = 128 };

typedef enum value_kind {
    VALUE_TEXT,
    VALUE_PATH,
    VALUE_LABELS,
    VALUE_CHOICE, /* one of the words that the setting lists */
    VALUE_COUNT,
    VALUE_INDEX,
    VALUE_LENGTH,
    VALUE_PATCH,
    VALUE_SIZES,
    VALUE_RESIZE,
    VALUE_SCALE,
    VALUE_SHARE,
    VALUE_OFFSETS,
    VALUE_SCALES,
    VALUE_SCORE_SCALE,
    VALUE_COLOUR,
    VALUE_WINDOW,
} value_kind;

/* Equal but for letter case, '-' or ' ' against '_', and spaces around what was typed. */
bool same_word(const char *typed, const char *word);

/* These functions check a value that was given for `name`, and write its usual spelling to `out`. `choices`
 * has the form "a|b|c". */
mmt_status spell_choice(const char *choices, const char *name, const char *typed, char out[LONGEST_VALUE],
                        mmt_error *error);
mmt_status spell_numbers(value_kind kind, const char *name, const char *typed, char out[LONGEST_VALUE],
                         mmt_error *error);

/* Reads numbers as Python prints them or people type them: "[1, 2]", "(1, 2)", "1 2", "1x2". Returns how
 * many there are, or 0 if there are too many. */
size_t parse_numbers(const char *text, double values[MAX_NUMBERS]);

/* Digits enough to read back as the same double, and no noise after a short decimal. */
number_text number_exact(double value);
