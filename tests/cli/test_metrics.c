#include "shell.h"

#include <math.h>

#define PREDICT "mmt-predict -m $FUSED --labels cat,dog,bird,fish,horse --batch $DATA/cli/labelled.csv "

static void assert_same(const json_t *actual, const json_t *wanted) {
    assert_true(json_is_number(actual) && json_is_number(wanted));
    assert_below(fabs(json_number_value(actual) - json_number_value(wanted)), 1e-12);
}

static void metrics_equal_scikit_learn(void **state) {
    (void)state;
    const json_t *wanted = json_value(text_of(DATA_DIR "/cli/metrics.json"));
    const json_t *lines = json_values(shell(PREDICT, 0).out), *found = member(lines, 24, "metrics");
    const char *const totals[] = {"accuracy", "macro_f1", "macro_f1_all_classes"};
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        assert_same(json_object_get(found, totals[i]), json_object_get(wanted, totals[i]));
    const char *const scores[] = {"precision", "recall", "f1", "support"};
    for (size_t i = 0; i < COUNT_OF(scores); i++)
        for (size_t class = 0; class < 5; class ++)
            assert_same(member(json_object_get(found, "classes"), class, scores[i]),
                        json_array_get(json_object_get(wanted, scores[i]), class));
    assert_true(json_equal(json_object_get(found, "confusion"), json_object_get(wanted, "confusion")));

    assert_true(json_equal(
        member(json_values(shell(PREDICT "-o p.jsonl --format json", 0).out), 0, "metrics"), found));
    const char *table = shell(PREDICT "-o p.jsonl", 0).out;
    assert_contains(table, TEXT("accuracy  %.4f", json_real_value(json_object_get(wanted, "accuracy"))));
    assert_contains(table, TEXT("macro F1  %.4f", json_real_value(json_object_get(wanted, "macro_f1"))));
    assert_contains(table, "    4     0.0000  0.0000  0.0000        0  horse\n");
    assert_int_equal(json_array_size(json_values(text_of("p.jsonl"))), 24);
    shell(PREDICT "--format npy >logits.npy", 0);
    read_npy("logits.npy", "24x5");
}

/* The golden classifier takes id 7 for its third class. */
static void a_number_is_a_name_where_names_are_numbers(void **state) {
    (void)state;
    test_write_text("n.csv", "tokens,label\n7,1\n7,1.0\n7,cafe\xcc\x81\n7,0\n99,1\n");
    const outcome result = shell("mmt-predict -m $TEXTS --labels café,2,1 --batch n.csv --format text", 3);
    assert_contains(result.err, "n.csv:5: label \"0\" is not one of the model's 3 classes");
    assert_contains(result.out, "\n3\t\tnan\n");
    assert_contains(result.out, "(2 of 3; 2 more failed and are left out)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metrics_equal_scikit_learn),
        cmocka_unit_test(a_number_is_a_name_where_names_are_numbers),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
