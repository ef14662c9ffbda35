#include "base/number.h"
#include "weights/naming.h"

#include <math.h>
#include <stdio.h>

typedef enum value_kind {
    TEXT,
    LABELS,
    CHOICE, /* one of the words in the row's help */
    COUNT,
    INDEX,
    LENGTH,
    PATCH,
    SIZES,
    RESIZE,
    SCALE,
    OFFSETS,
    SCALES,
    SCORE_SCALE,
    WINDOW,
} value_kind;

typedef struct setting_row {
    mmt_setting_help help;
    value_kind kind;
} setting_row;

static const setting_row rows[SETTING_COUNT] = {
    [SETTING_HEADS] = {{"heads", "N", "attention heads in a block"}, COUNT},
    [SETTING_IMAGE_SIZE] = {{"image_size", "N|HxW", "size of the picture that the model reads"}, SIZES},
    [SETTING_RESIZE] = {{"resize", "stretch|N|HxW",
                         "stretch to the image size; or to a short side or size, then crop"},
                        RESIZE},
    [SETTING_CROP_ROUNDING] = {{"crop_rounding", "even|floor",
                                "where a crop starts: as in torchvision, or in transformers"},
                               CHOICE},
    [SETTING_SIZE_DIVISOR] = {{"size_divisor", "N", "ViLT: round the sides down to a multiple of this"},
                              COUNT},
    [SETTING_FILTER] = {{"filter", "bilinear|bicubic", "Pillow's filter for resizing"}, CHOICE},
    [SETTING_RESCALE] = {{"rescale", "X", "what an 8-bit value is multiplied by, such as 1/255"}, SCALE},
    [SETTING_MEAN] = {{"mean", "X|R,G,B", "subtracted from the rescaled pixels"}, OFFSETS},
    [SETTING_STD] = {{"std", "X|R,G,B", "what they are then divided by"}, SCALES},
    [SETTING_EXIF] = {{"exif", "no|yes", "turn a picture upright by its EXIF orientation"}, CHOICE},
    [SETTING_TOKENIZER] = {{"tokenizer", "basic_english|wordpiece|clip_bpe", "how raw text becomes ids"},
                           CHOICE},
    [SETTING_VOCABULARY] = {{"vocabulary", "FILE", "vocab.txt, token-to-id JSON or tokenizer.json"}, TEXT},
    [SETTING_LOWERCASE] = {{"lowercase", "no|yes", "WordPiece: lower the case and strip accents"}, CHOICE},
    [SETTING_PAD_TO] = {{"pad_to", "N|none", "length that raw text is padded to, as in training"}, LENGTH},
    [SETTING_PAD_ID] = {{"pad_id", "ID", "the id that pads"}, INDEX},
    [SETTING_EOS_ID] = {{"eos_id", "ID", "CLIP: the id that ends a text"}, INDEX},
    [SETTING_LABELS] = {{"labels", "A,B,...", "names of the classes, with commas or as JSON"}, LABELS},
    [SETTING_SCORING] = {{"scoring", "softmax|sigmoid|raw", "how logits become scores"}, CHOICE},
    [SETTING_HEAD] = {{"head", "NAME", "the linear layer that gives logits, such as head"}, TEXT},
    [SETTING_PREFIX] = {{"prefix", "NAME", "which of several models in the file, such as ema"}, TEXT},
    [SETTING_NORM_EPS] = {{"norm_eps", "X", "LayerNorm's epsilon"}, SCALE},
    [SETTING_ACTIVATION] = {{"activation", "gelu|quick_gelu", "activation in a block's MLP"}, CHOICE},
    [SETTING_TEXT_HEADS] = {{"text_heads", "N", "CLIP: heads of the text tower"}, COUNT},
    [SETTING_TEXT_NORM_EPS] = {{"text_norm_eps", "X", "CLIP: norm_eps of the text tower"}, SCALE},
    [SETTING_TEXT_ACTIVATION] = {{"text_activation", "gelu|quick_gelu", "CLIP: activation of the text tower"},
                                 CHOICE},
    [SETTING_DIM] = {{"dim", "N", "width of a token's state"}, COUNT},
    [SETTING_DEPTH] = {{"depth", "N", "blocks in the encoder"}, COUNT},
    [SETTING_MLP_DIM] = {{"mlp_dim", "N", "width of a block's MLP"}, COUNT},
    [SETTING_PATCH_SIZE] = {{"patch_size", "N", "side of a patch, in pixels"}, PATCH},
    [SETTING_CHANNELS] = {{"channels", "N", "channels of a picture"}, COUNT},
    [SETTING_VOCAB_SIZE] = {{"vocab_size", "N", "rows of the token embedding"}, COUNT},
    [SETTING_MAX_TOKENS] = {{"max_tokens", "N", "most ids in a text"}, INDEX},
    [SETTING_CLASSES] = {{"classes", "N", "outputs of the head"}, INDEX},
    [SETTING_MODE] = {{"mode", "gaussian|embedded_gaussian|dot_product|concatenation|softmax",
                       "a non-local block's pairwise function"},
                      CHOICE},
    [SETTING_SCALE] = {{"scale", "X|sqrt", "what its scores are multiplied by"}, SCORE_SCALE},
    [SETTING_POOL] = {{"pool", "none|N|TxHxW", "the window that pools its keys"}, WINDOW},
};

/* Hugging Face's names, and those of PyTorch's and timm's constructors. */
static const struct {
    const char *name;
    setting_id id;
} other_names[] = {
    {"num_attention_heads", SETTING_HEADS},
    {"num_heads", SETTING_HEADS},
    {"nhead", SETTING_HEADS},
    {"img_size", SETTING_IMAGE_SIZE},
    {"resample", SETTING_FILTER},
    {"rescale_factor", SETTING_RESCALE},
    {"image_mean", SETTING_MEAN},
    {"image_std", SETTING_STD},
    {"vocab_file", SETTING_VOCABULARY},
    {"do_lower_case", SETTING_LOWERCASE},
    {"pad_token_id", SETTING_PAD_ID},
    {"eos_token_id", SETTING_EOS_ID},
    {"id2label", SETTING_LABELS},
    {"problem_type", SETTING_SCORING},
    {"layer_norm_eps", SETTING_NORM_EPS},
    {"hidden_act", SETTING_ACTIVATION},
    {"hidden_size", SETTING_DIM},
    {"embed_dim", SETTING_DIM},
    {"num_hidden_layers", SETTING_DEPTH},
    {"intermediate_size", SETTING_MLP_DIM},
    {"num_channels", SETTING_CHANNELS},
    {"max_position_embeddings", SETTING_MAX_TOKENS},
    {"num_labels", SETTING_CLASSES},
    {"num_classes", SETTING_CLASSES},
    {"instantiation", SETTING_MODE},
    {"pool_size", SETTING_POOL},
};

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
    {"single_label_classification", "softmax"},
    {"multi_label_classification", "sigmoid"},
    {"regression", "raw"},
};

enum { MAX_SIDE = 65535, MAX_NUMBERS = 3, LONGEST_VALUE = 128 };

/* What a kind of number may be: one of them or `many`, or else the `word`. */
typedef struct number_rule {
    bool whole;
    double least, most;
    size_t many;
    const char *word;
    const char *description;
} number_rule;

static const number_rule number_rules[] = {
    [COUNT] = {true, 1, INT32_MAX, 1, NULL, "a whole number from 1 to 2147483647"},
    [INDEX] = {true, 0, INT32_MAX, 1, NULL, "a whole number from 0 to 2147483647"},
    [LENGTH] = {true, 1, INT32_MAX, 1, "none", "a length of 1 or more, or none"},
    [PATCH] = {true, 1, MAX_SIDE, 2, NULL, "the side of a square, from 1 to 65535"},
    [SIZES] = {true, 1, MAX_SIDE, 2, NULL, "N or HxW, with sides from 1 to 65535"},
    [RESIZE] = {true, 1, MAX_SIDE, 2, "stretch", "stretch, N or HxW, with sides from 1 to 65535"},
    [SCALE] = {false, 1e-30, 1e30, 1, NULL, "a number above 0, such as 0.5 or 1e-5"},
    [OFFSETS] = {false, -1e30, 1e30, 3, NULL, "one number or three, such as 0.485,0.456,0.406"},
    [SCALES] = {false, 1e-30, 1e30, 3, NULL, "one number above 0 or three, such as 0.229,0.224,0.225"},
    [SCORE_SCALE] = {false, 1e-30, 1e30, 1, "sqrt", "a number above 0, or sqrt for 1/sqrt(inner channels)"},
    [WINDOW] = {true, 1, MAX_SIDE, 3, "none", "none, N or TxHxW, with sides from 1 to 65535"},
};

static const char CALLER[] = "caller";

const mmt_setting_help *setting_describe(size_t id) {
    return id < SETTING_COUNT ? &rows[id].help : NULL;
}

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

static setting_id any_setting_named(const char *name) {
    for (size_t id = 0; id < SETTING_COUNT; id++)
        if (same_word(name, rows[id].help.name))
            return (setting_id)id;
    for (size_t i = 0; i < COUNT_OF(other_names); i++)
        if (same_word(name, other_names[i].name))
            return other_names[i].id;
    return SETTING_COUNT;
}

setting_id setting_named(const char *name) {
    const setting_id id = any_setting_named(name);
    return id < MODEL_SETTING_COUNT ? id : SETTING_COUNT;
}

/* Where `word` starts in `choices` ("a|b|c"), or NULL; *place counts the choices before it. */
static const char *find_choice(const char *choices, const char *word, size_t *place) {
    for (*place = 0;; ++*place) {
        const size_t length = strcspn(choices, "|");
        if (is_typed(word, choices, length))
            return choices;
        if (!choices[length])
            return NULL;
        choices += length + 1;
    }
}

static bool spell_choice(const char *choices, const char *word, char *out) {
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (same_word(word, synonyms[i].word))
            word = synonyms[i].choice;
    size_t place;
    const char *choice = find_choice(choices, word, &place);
    return choice && snprintf(out, LONGEST_VALUE, "%.*s", (int)strcspn(choice, "|"), choice) > 0;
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

/* Reads numbers as Python prints them or people type them: "[1, 2]", "(1, 2)", "1 2", "1x2". Returns how
 * many there are, or 0 if there are too many. */
static size_t parse_numbers(const char *text, double values[MAX_NUMBERS]) {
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

static bool spell_numbers(value_kind kind, const char *text, char *out) {
    const number_rule *rule = &number_rules[kind];
    if (rule->word && same_word(text, rule->word))
        return snprintf(out, LONGEST_VALUE, "%s", rule->word) > 0;
    double values[MAX_NUMBERS];
    size_t count = parse_numbers(text, values);
    if (kind == PATCH && count == 2)
        count = values[0] == values[1];
    if (count != 1 && count != rule->many)
        return false;
    for (size_t i = 0, length = 0; i < count; i++) {
        if (!(values[i] >= rule->least && values[i] <= rule->most) ||
            (rule->whole && values[i] != floor(values[i])))
            return false;
        const char *separator = rule->whole ? "x" : ",";
        length += (size_t)snprintf(out + length, LONGEST_VALUE - length, "%s%s", i ? separator : "",
                                   number_exact(values[i]).text);
    }
    return true;
}

/* ---- Setting ---- */

static mmt_status check_labels(const char *name, const char *value, mmt_error *error) {
    arena scratch = {0};
    const char **labels;
    size_t count;
    const mmt_status status = labels_parse(value, &scratch, &labels, &count, error);
    arena_free(&scratch);
    return error_at(error, status, name);
}

/* Checks *value, and points it at its usual spelling, which may be written to `spelling`. */
static mmt_status spell(const setting_row *row, const char *name, const char **value, char *spelling,
                        mmt_error *error) {
    const char *typed = *value;
    if (row->kind == TEXT)
        return MMT_OK;
    if (row->kind == LABELS)
        return check_labels(name, typed, error);
    *value = spelling;
    if (row->kind == CHOICE && !spell_choice(row->help.value, typed, spelling))
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "%s is '%.100s', which is not supported; use %s", name,
                    typed, row->help.value);
    if (row->kind != CHOICE && !spell_numbers(row->kind, typed, spelling))
        return FAIL(error, MMT_ERROR_SETTING, "%s is '%.100s', and must be %s", name, typed,
                    number_rules[row->kind].description);
    return MMT_OK;
}

mmt_status settings_state(settings *all, setting_id id, const char *name, const char *value,
                          const char *origin, mmt_error *error) {
    if (all->value[id] && strcmp(all->origin[id], origin) != 0)
        return MMT_OK;
    char spelling[LONGEST_VALUE];
    TRY(spell(&rows[id], name, &value, spelling, error));
    if (all->value[id] && strcmp(all->value[id], value) != 0)
        return FAIL(error, MMT_ERROR_SETTING, "%s is given twice, as '%.100s' and as '%.100s'",
                    rows[id].help.name, all->value[id], value);
    const char *kept_value = arena_string(all->memory, value, strlen(value));
    const char *kept_origin = arena_string(all->memory, origin, strlen(origin));
    if (!kept_value || !kept_origin)
        return FAIL_MEMORY(error);
    all->value[id] = kept_value;
    all->origin[id] = kept_origin;
    return MMT_OK;
}

mmt_status settings_offer(settings *all, setting_id id, const char *value, const char *origin,
                          mmt_error *error) {
    if (all->value[id])
        return MMT_OK;
    return error_at(error, settings_state(all, id, rows[id].help.name, value, origin, error), origin);
}

static mmt_status from_caller(settings *all, const mmt_setting *given, mmt_error *error) {
    if (!given->name || !given->value)
        return FAIL(error, MMT_ERROR_ARGUMENT, "a setting's name or value is NULL");
    const setting_id id = any_setting_named(given->name);
    if (id == SETTING_COUNT)
        return FAIL(error, MMT_ERROR_ARGUMENT, "there is no setting '%.100s'", given->name);
    const mmt_status status = settings_state(all, id, given->name, given->value, CALLER, error);
    if (status == MMT_OK || status == MMT_ERROR_RESOURCES)
        return status;
    if (error)
        error->status = MMT_ERROR_ARGUMENT; /* the call is at fault, not the model */
    return MMT_ERROR_ARGUMENT;
}

mmt_status settings_from_caller(settings *all, const mmt_setting *given, size_t count, mmt_error *error) {
    if (count && !given)
        return FAIL(error, MMT_ERROR_ARGUMENT, "settings is NULL, but setting_count is %zu", count);
    for (size_t i = 0; i < count; i++)
        TRY(from_caller(all, &given[i], error));
    return MMT_OK;
}

/* ---- Getting ---- */

size_t setting_choice(const settings *all, setting_id id) {
    size_t place;
    find_choice(rows[id].help.value, all->value[id], &place);
    return place;
}

size_t setting_reals(const settings *all, setting_id id, double values[3]) {
    const size_t count = parse_numbers(all->value[id], values);
    for (size_t i = count; i && i < MAX_NUMBERS; i++)
        values[i] = values[0];
    return count;
}

double setting_real(const settings *all, setting_id id) {
    return number_parse(all->value[id], NULL);
}

size_t setting_size(const settings *all, setting_id id) {
    return (size_t)setting_real(all, id);
}

size_t setting_sizes(const settings *all, setting_id id, size_t values[2]) {
    double reals[MAX_NUMBERS] = {0};
    const size_t count = setting_size(all, id) ? setting_reals(all, id, reals) : 0;
    values[0] = (size_t)reals[0];
    values[1] = (size_t)reals[1];
    return count;
}
