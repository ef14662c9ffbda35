/* mmt-embed and mmt-predict on one input. */
#include "shell.h"

#include <math.h>

#define EMBED "mmt-embed -m $FUSED -i $PICTURE -t ids.txt "

static int set_up(void **state) {
    test_write_text("ids.txt", "3 0 17 17 42\n");
    return enter_scratch(state);
}

static void every_format_gives_the_golden_vector(void **state) {
    (void)state;
    const json_t *golden = member(expected("golden", "fused"), 2, "vector");
    shell(EMBED "-o v.npy && " EMBED "--format npy | cmp - v.npy && " EMBED "-o v.json", 0);
    const float *vector = read_npy("v.npy", "1x36");
    assert_floats(vector, golden);
    assert_numbers(json_object_get(json_value(text_of("v.json")), "vector"), golden);

    const char *line = "";
    for (size_t i = 0; i < 36; i++)
        line = TEXT("%s%.9g%c", line, (double)vector[i], i < 35 ? ' ' : '\n');
    assert_string_equal(shell(EMBED, 0).out, line);
    assert_string_equal(shell("mmt-embed --model=$FUSED -i - -t ids.txt <$PICTURE", 0).out, line);
    assert_string_equal(shell("cat ids.txt | mmt-embed -m $FUSED -i $PICTURE -t - -o -", 0).out, line);

    shell(EMBED "--normalize -o unit.npy", 0);
    const float *unit = read_npy("unit.npy", "1x36");
    double squares = 0;
    for (size_t i = 0; i < 36; i++)
        squares += (double)vector[i] * vector[i];
    for (size_t i = 0; i < 36; i++)
        assert_below(fabs(unit[i] - vector[i] / sqrt(squares)), 1e-7);
}

/* A last norm with no weight gives its bias as the vector, so that can hold any values. */
static void text_has_the_digits_of_printf(void **state) {
    (void)state;
    const byte_span file = test_read(DATA_DIR "/golden/fused.safetensors");
    const size_t header = little_endian(file.data, 8);
    const json_t *tensors = json_value(arena_string(test_memory(), (const char *)file.data + 8, header));
    for (int bias = 0; bias < 2; bias++) {
        const json_t *offsets =
            json_object_get(json_object_get(tensors, bias ? "norm.bias" : "norm.weight"), "data_offsets");
        float values[36] = {0};
        const float edges[] = {
            0, 1, -10, 0.5f, 1e-4f, 1.00000005e-4f, 999999936.f, 1e9f, 0.00099999993f, 1234567.125f};
        for (size_t i = 0; bias && i < 36; i++)
            values[i] =
                i < COUNT_OF(edges) ? edges[i] : test_random_floats(1, powf(10, (float)i * 0.7f - 14))[0];
        memcpy((uint8_t *)file.data + 8 + header + json_integer_value(json_array_get(offsets, 0)), values,
               sizeof values);
    }
    test_write("scaled.safetensors", file.data, file.size);
    const char *command = "mmt-embed -m scaled.safetensors -i $PICTURE -t ids.txt";
    const char *line = shell(TEXT("%s -o v.npy && %s", command, command), 0).out;
    const float *vector = read_npy("v.npy", "1x36");
    assert_true(vector[6] == 999999936.f);
    for (size_t i = 0; i < 36; i++, line += strcspn(line, " \n") + 1)
        assert_string_equal(TEXT("%.*s", (int)strcspn(line, " \n"), line), TEXT("%.9g", (double)vector[i]));
}

static void predictions_have_labels_scores_and_logits(void **state) {
    (void)state;
    const json_t *logits = member(expected("models/vit", "cases"), 0, "logits");
    const json_t *row = json_value(shell("mmt-predict -m $VIT -i $PICTURE --format json --top 3", 0).out);
    assert_numbers(json_object_get(row, "logits"), logits);
    assert_string_equal(json_string_value(json_object_get(row, "label")), "café");
    const json_t *top = json_object_get(row, "top");
    assert_int_equal(json_array_size(top), 3);
    assert_string_equal(json_string_value(member(top, 1, "label")), "cat");
    assert_string_equal(json_string_value(member(top, 2, "label")), "dog");
    double sum = 0;
    for (size_t i = 0; i < 5; i++)
        sum += exp(json_real_value(json_array_get(logits, i)));
    const double softmax = exp(json_real_value(json_array_get(logits, 4))) / sum;
    assert_below(fabs(json_real_value(json_object_get(row, "score")) - softmax), 1e-5);
    const char *text = shell("mmt-predict -m $VIT -i $PICTURE", 0).out;
    assert_int_equal(count_of(text, "\n"), 5);
    for (size_t count = 1; count < 5; count++) {
        const char *best = shell(TEXT("mmt-predict -m $VIT -i $PICTURE --top %zu", count), 0).out;
        assert_int_equal(count_of(best, "\n"), count);
        assert_true(span_starts_with(span_of(text), best));
    }
    assert_true(span_starts_with(span_of(text), TEXT("café\t%.4s", TEXT("%f", softmax))));

    row = json_value(
        shell("mmt-predict -m $VILT -i $PICTURE --text 'How many cats are there?' --format json", 0).out);
    const double best =
        json_real_value(json_array_get(member(expected("models/vilt-vqa", "cases"), 0, "logits"), 2));
    assert_below(fabs(json_real_value(json_object_get(row, "score")) - 1 / (1 + exp(-best))), 1e-5);

    shell("mmt-predict -m $CLIP -i $PICTURE --labels 'cat,dog,ankle boot,2,café' -o zero.npy", 0);
    assert_floats(read_npy("zero.npy", "1x5"),
                  json_object_get(expected("models/clip", "zero_shot"), "logits"));
}

static void failures_are_one_line_and_no_output(void **state) {
    (void)state;
    shell("head -c 5000 $FUSED >cut.safetensors; echo 50 >high.txt; seq 13 >long.txt", 0);
    assert_refused("mmt-embed -m none.pt -i $PICTURE -t ids.txt", 1, "none.pt: No such file");
    assert_refused("mmt-embed -m google/vit -i $PICTURE", 1, "nothing is downloaded");
    assert_refused("mmt-embed -m $FUSED -i $PICTURE -t 'a cat'", 1, "words go in --text");
    assert_refused("mmt-embed -m cut.safetensors -i $PICTURE -t ids.txt", 1, "cut.safetensors");
    assert_refused("mmt-embed -m $FUSED -i none.png -t ids.txt", 1, "none.png: No such file");
    assert_refused("mmt-embed -m $FUSED -i $PICTURE -t high.txt", 1, "id 50");
    assert_refused("mmt-embed -m $FUSED -i $PICTURE -t long.txt", 1, "13");
    assert_refused("mmt-predict -m $FUSED -i $PICTURE -t ids.txt", 1, "--labels");
    assert_string_equal(shell("mmt-embed -m $FUSED -i $PICTURE -t long.txt --truncate", 0).out,
                        shell("seq 12 | mmt-embed -m $FUSED -i $PICTURE -t -", 0).out);
}

static void bad_usage_is_status_2(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"--colour", "unknown option --colour"},
        {"photo.jpg", "belongs to no option"},
        {"--threads", "needs a value"},
        {"--threads -1", "whole number"},
        {"--truncate=no", "takes no value"},
        {"-i other.png", "--image is given twice"},
        {"--random 1", "either -m"},
        {"--text a", "either -t"},
        {"--batch a.csv", "either one input"},
        {"--resume", "need --batch"},
        {"--format xml", "text, json or npy"},
        {"-o v.csv", "written as"},
        {"--precision f8", "f8"},
        {"--backend gpu", "gpu"},
        {"--heads four", "four"},
        {"--attention a.gif", ".png, .svg or .npy"},
        {"--attention a.png --per-head", "--per-head"},
        {"--attention a.npy --block 9", "block 9"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(TEXT(EMBED "%s", cases[i][0]), 2, cases[i][1]);
    assert_contains(shell("mmt-embed --help", 0).out, "Examples:");
    assert_contains(shell("mmt-predict --help-settings", 0).out, "--image-size N|HxW");
    assert_string_equal(shell("mmt-inspect --version", 0).out, "mmt-inspect " MMT_VERSION "\n");
}

static void output_never_harms_another_file(void **state) {
    (void)state;
    shell("echo earlier >v.txt; ln ids.txt same.txt; cp -r $VIT vit; chmod -R u+w vit", 0);
    assert_refused("mmt-embed -m $FUSED -i none.png -t ids.txt -o v.txt", 1, "none.png");
    shell("ulimit -f 0; " EMBED "-o v.txt", 1);
    assert_string_equal(text_of("v.txt"), "earlier\n");
    assert_false(file_exists("v.txt.partial"));
    assert_refused(EMBED "-o same.txt", 2, "is an input");
    assert_refused("mmt-embed -m vit -i $PICTURE -o vit/config.json", 2, "is an input");
    assert_refused("echo {} >vit/added_tokens.json; mmt-embed -m vit -i $PICTURE -o vit/added_tokens.json", 2,
                   "is an input");
    assert_refused("cp $PICTURE p.png; mmt-embed -m vit -i p.png --attention ./p.png", 2, "is an input");
    assert_refused(EMBED "-o nowhere/v.txt", 1, "nowhere/v.txt: No such file");
    assert_refused(EMBED ">/dev/full", 1, "No space left");
    assert_refused("mmt-embed --help >/dev/full", 1, "No space left");

    assert_contains(shell("cp v.txt log; " EMBED "-o /dev/fd/1 >>log; cat log", 0).out, "earlier\n-1.66");

    shell("chmod 600 v.txt; ln -s v.txt link.txt; " EMBED "-o link.txt; test -L link.txt", 0);
    assert_string_equal(text_of("v.txt"), shell(EMBED, 0).out);
    assert_string_equal(shell("stat -c %a v.txt", 0).out, "600\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_golden_vector),
        cmocka_unit_test(text_has_the_digits_of_printf),
        cmocka_unit_test(predictions_have_labels_scores_and_logits),
        cmocka_unit_test(failures_are_one_line_and_no_output),
        cmocka_unit_test(bad_usage_is_status_2),
        cmocka_unit_test(output_never_harms_another_file),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
