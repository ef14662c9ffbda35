#include "cli/common/options.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { HELP_COLUMN = 26, HELP_WIDTH = 100 };

/* The program's options, then the shared ones, then from `first_setting` on one for each setting. */
typedef struct option_table {
    option *rows;
    bool *given;
    size_t count, first_setting;
} option_table;

static size_t count_settings(void) {
    size_t count = 0;
    while (mmt_setting_describe(count))
        count++;
    return count;
}

static option_table make_table(const command *program, const option *shared, size_t shared_count,
                               mmt_setting *settings) {
    const size_t first_setting = program->option_count + shared_count,
                 count = first_setting + count_settings();
    option *rows = LASTING(option, count);
    for (size_t i = 0; i < first_setting; i++)
        rows[i] = i < program->option_count ? program->options[i] : shared[i - program->option_count];
    for (size_t i = 0; i < count - first_setting; i++) {
        const mmt_setting_help *setting = mmt_setting_describe(i);
        char *name = LASTING_TEXT("%s", setting->name);
        for (char *gap = name; (gap = strchr(gap, '_'));)
            *gap = '-';
        settings[i].name = setting->name;
        rows[first_setting + i] = (option){name, setting->value, setting->help, .text = &settings[i].value};
    }
    return (option_table){rows, LASTING(bool, count), count, first_setting};
}

static void print_options(const option *rows, size_t count) {
    for (const option *row = rows; row < rows + count; row++) {
        int width = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
        width += printf("--%s %s", row->name, row->value ? row->value : "");
        if (width >= HELP_COLUMN)
            printf("\n%*s%s\n", HELP_COLUMN, "", row->help);
        else
            printf("%*s%s\n", HELP_COLUMN - width, "", row->help);
    }
}

static void print_help(const command *program, const option_table *table) {
    printf("%s\nOptions:\n", program->usage);
    print_options(table->rows, table->first_setting);
    printf("\nSettings, for what a model's files don't tell (such as --heads 4; see --help-settings):");
    for (size_t i = table->first_setting, width = HELP_WIDTH; i < table->count; i++) {
        if (width + strlen(table->rows[i].name) + 3 > HELP_WIDTH)
            width = (size_t)printf("\n ");
        width += (size_t)printf(" --%s", table->rows[i].name);
    }
    printf("\n\nExamples:\n%s", program->examples);
}

/* Finds "-x", "--name" or "--name=value"; '_' may stand for '-'. */
static const option *find_option(const option_table *table, const char *word) {
    for (const option *row = table->rows; row < table->rows + table->count; row++) {
        if (word[1] != '-') {
            if (word[1] == row->letter && !word[2])
                return row;
            continue;
        }
        const char *typed = word + 2, *name = row->name;
        while (*name && *name == (*typed == '_' ? '-' : *typed))
            name++, typed++;
        if (!*name && (!*typed || *typed == '='))
            return row;
    }
    return NULL;
}

static mmt_status store_number(const option *row, const char *value, mmt_error *error) {
    char *end = NULL;
    bool fits;
    errno = 0;
    if (row->real) {
        *row->real = strtod(value, &end);
        fits = *row->real > 0 && isfinite(*row->real);
    } else if (row->count) {
        *row->count = strtoull(value, &end, 10);
        fits = isdigit((unsigned char)value[0]);
    } else {
        const long long number = strtoll(value, &end, 10);
        *row->integer = (int)number;
        fits = number >= INT_MIN && number <= INT_MAX;
    }
    if (fits && errno == 0 && end != value && !*end)
        return MMT_OK;
    return FAIL_USAGE(error, "--%s takes %s, not \"%s\"", row->name,
                      row->real ? "a number above 0" : "a whole number", value);
}

static mmt_status store(const option *row, const char *value, size_t most, mmt_error *error) {
    if (row->flag) {
        *row->flag = true;
        return value ? FAIL_USAGE(error, "--%s takes no value", row->name) : MMT_OK;
    }
    if (!value)
        return FAIL_USAGE(error, "--%s needs a value: %s", row->name, row->value);
    if (row->text) {
        *row->text = value;
    } else if (row->list) {
        if (!row->list->items)
            row->list->items = LASTING(const char *, most);
        row->list->items[row->list->count++] = value;
    } else {
        TRY(store_number(row, value, error));
    }
    return MMT_OK;
}

static mmt_status read_words(const option_table *table, int argc, char **argv, mmt_error *error) {
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        if (word[0] != '-' || !word[1])
            return FAIL_USAGE(error, "\"%s\" belongs to no option (see --help)", word);
        const option *row = find_option(table, word);
        if (!row)
            return FAIL_USAGE(error, "unknown option %s (see --help)", word);
        if (table->given[row - table->rows] && !row->list && !row->flag)
            return FAIL_USAGE(error, "--%s is given twice", row->name);
        table->given[row - table->rows] = true;
        const char *equals = strchr(word, '=');
        const char *value = equals ? equals + 1 : NULL;
        if (!value && !row->flag)
            value = argv[++i]; /* argv[argc] is NULL */
        TRY(store(row, value, (size_t)argc, error));
    }
    return MMT_OK;
}

static bool was_given(const option_table *table, const char *word) {
    return table->given[find_option(table, word) - table->rows];
}

void command_parse(const command *program, int argc, char **argv, model_request *request) {
    program_begin(&argc, &argv);
    *request = (model_request){.load = mmt_load_defaults()};
    mmt_load_options *load = &request->load;
    bool help = false, help_settings = false, version = false;
    const option shared[] = {
        {"model", "MODEL", "a model's folder, a safetensors file or a torch.save file", 'm',
         .text = &request->path},
        {"random", "SEED", "in place of -m: an mmt model with seeded weights", .count = &request->seed},
        {"threads", "N", "default: the CPUs that the process may use", .count = &load->threads},
        {"precision", "NAME", "f32 (default), i16 or i8", .text = &load->precision},
        {"backend", "NAME", "auto (default), avx512, avx2, neon, generic or blas", .text = &load->backend},
        {"help", NULL, "show this help", 'h', .flag = &help},
        {"help-settings", NULL, "explain each setting", .flag = &help_settings},
        {"version", NULL, "show the version", .flag = &version},
    };
    mmt_setting *settings = LASTING(mmt_setting, count_settings());
    const option_table table = make_table(program, shared, COUNT_OF(shared), settings);

    mmt_error error;
    if (read_words(&table, argc, argv, &error) != MMT_OK)
        exit(finish(error.status, &error));
    if (help)
        print_help(program, &table);
    else if (help_settings)
        print_options(table.rows + table.first_setting, table.count - table.first_setting);
    else if (version)
        printf("%s %s\n", program_name, mmt_version());
    if (help || help_settings || version)
        exit(finish(MMT_OK, &error));
    if (was_given(&table, "--model") == was_given(&table, "--random"))
        exit(finish(FAIL_USAGE(&error, "give either -m MODEL or --random SEED (see --help)"), &error));

    load->settings = settings;
    for (size_t i = 0; i < table.count - table.first_setting; i++)
        if (settings[i].value)
            settings[load->setting_count++] = settings[i];
}
