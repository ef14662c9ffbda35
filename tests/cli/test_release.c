/* What users stored with release 0.1.0 still opens, and still means the same. */
#include "shell.h"
#include "support/tiers.h"

#include <inttypes.h>

#define RELEASE DATA_DIR "/release-0.1.0"

static uint64_t fingerprint_of(json_t *row) {
    mmt_setting settings[16] = {0}, *next = settings;
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(row, "settings"), name, value) {
        *next++ = (mmt_setting){name, json_string_value(value)};
    }
    const char *towers = json_string_value(json_object_get(row, "towers"));
    mmt_load_options options = test_options(NULL, settings);
    options.fingerprint = true;
    options.towers = strcmp(towers, "image") == 0  ? MMT_TOWERS_IMAGE
                     : strcmp(towers, "text") == 0 ? MMT_TOWERS_TEXT
                                                   : MMT_TOWERS_BOTH;
    const json_t *source = json_object_get(row, "model");
    mmt_model *model = NULL;
    mmt_error error;
    assert_ok(json_is_string(source)
                  ? mmt_model_load(TEXT(DATA_DIR "/%s", json_string_value(source)), &options, &model, &error)
                  : mmt_model_random((uint64_t)json_integer_value(source), &options, &model, &error));
    const uint64_t fingerprint = mmt_model_info(model)->fingerprint;
    mmt_model_free(model);
    return fingerprint;
}

static void fingerprints_are_unchanged(void **state) {
    (void)state;
    const json_t *rows = json_value(text_of(RELEASE "/fingerprints.json"));
    assert_int_equal(json_array_size(rows), 19);
    for (size_t i = 0; i < json_array_size(rows); i++)
        assert_string_equal(TEXT("%016" PRIx64, fingerprint_of(json_array_get(rows, i))),
                            json_string_value(member(rows, i, "fingerprint")));
}

static void trained_folders_give_their_stored_batches(void **state) {
    (void)state;
    enum { VALUES = 12 * 8 };
    static const char *const families[] = {"mmt", "text-classifier"};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const char *folder = TEXT("$DATA/release-0.1.0/%s", families[i]);
        shell(TEXT("mmt-embed -m %s --batch %s/../pairs.csv -o now.npy", folder, folder), 0);
        shell(TEXT("cmp now.npy.jsonl %s.npy.jsonl && cmp -n 128 now.npy %s.npy", folder, folder), 0);
        const float *stored = read_npy(TEXT(RELEASE "/%s.npy", families[i]), "12x8");
        double before[VALUES];
        for (size_t j = 0; j < VALUES; j++)
            before[j] = stored[j];
        assert_below(relative_error(read_npy("now.npy", "12x8"), before, VALUES), 1e-5);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fingerprints_are_unchanged),
        cmocka_unit_test(trained_folders_give_their_stored_batches),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
