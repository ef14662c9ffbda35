/* Folders of published families as users have them, and files of labels. */
#include "cli/shell.h"

#include <math.h>

/* A copy of a tiny model, changed by a command that runs in it. */
static const char *changed(const char *model, const char *command) {
    shell(TEXT("rm -rf copy; cp -r $DATA/models/%s copy; cd copy; %s", model, command), 0);
    return "copy";
}

static void assert_vector(const char *folder, const char *input, const char *model, size_t index) {
    const json_t *result = json_value(shell(TEXT("mmt-embed -m %s %s --format json", folder, input), 0).out);
    assert_numbers(json_object_get(result, "vector"),
                   member(expected(TEXT("models/%s", model), "cases"), index, "vector"));
}

#define QUESTION "--text 'How many cats are there?'"

static void either_file_of_pieces_serves(void **state) {
    (void)state;
    assert_vector(changed("siglip2", "rm tokenizer.json; sed -i '1a \"add_bos_token\": false, "
                                     "\"add_eos_token\": true,' tokenizer_config.json"),
                  QUESTION, "siglip2", 2);
    assert_vector(changed("siglip2", "rm tokenizer.model"), QUESTION, "siglip2", 2);
    assert_refused(TEXT("mmt-embed -m %s " QUESTION, changed("siglip", "truncate -s 900 spiece.model")), 1,
                   "cut short");
}

static void modules_lead_to_an_inner_folder(void **state) {
    (void)state;
    changed("clip", "mkdir ../inner; mv * ../inner; mv ../inner 0_CLIPModel");
    test_write_text("copy/modules.json",
                    "[{\"path\": \"0_CLIPModel\", \"type\": \"sentence_transformers.models.CLIPModel\"}]");
    assert_vector("copy", "-i $PICTURE", "clip", 0);
    shell("sed -i 's|0_CLIPModel|../copy/0_CLIPModel|' copy/modules.json", 0);
    assert_refused("mmt-embed -m copy -i $PICTURE", 1, "path");
}

static void what_is_not_run_is_refused_by_name(void **state) {
    (void)state;
    static const struct {
        const char *model, *command, *named;
    } cases[] = {
        {"bert", "sed -i s/Normalize\\\"}/Dense\\\"}/ modules.json", "Dense"},
        {"bert", "sed -i s/mean_tokens/max_tokens/ 1_Pooling/config.json", "max_tokens"},
        {"bert", "rm modules.json", "pooling"},
        {"bert", "sed -i 's/\"bert\"/\"mpnet\"/' config.json", "MPNet"},
        {"siglip2", "sed -i 's/\"siglip\"/\"siglip2\"/' config.json", "NaFlex"},
        {"dinov2", "sed -i 's/\"dinov2\"/\"dinov2_with_registers\"/' config.json", "registers"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        changed(cases[i].model, cases[i].command);
        assert_contains(shell("! mmt-inspect -m copy", 0).err, cases[i].named);
    }
    assert_refused("mmt-embed -m $DATA/models/bert --text \"$(yes cat | head -49)\"", 1, "50");
}

static void a_labels_file_gives_the_lists_result(void **state) {
    (void)state;
    static const char *const files[] = {
        "cat\ndog\nankle boot\n2\ncafé",
        "\357\273\277cat \r\n\r\ndog\r\n\"ankle boot\"\r\n2\r\ncafé\r\n\r\n",
        "cat;\ndog;\nankle boot;\n2;\ncafé;\n;\n",
        "[\"cat\", \"dog\", \"ankle boot\", 2, \"café\"]",
        "{\"1\": \"dog\", \"0\": \"cat\", \"2\": \"ankle boot\", \"3\": \"2\", \"4\": \"café\"}",
    };
    static const char predict[] = "mmt-predict -m $DATA/models/siglip -i $PICTURE --format json";
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        test_write_text("labels.txt", files[i]);
        const json_t *result = json_value(shell(TEXT("%s --labels-file labels.txt", predict), 0).out);
        const json_t *logits = json_object_get(expected("models/siglip", "zero_shot"), "logits");
        assert_numbers(json_object_get(result, "logits"), logits);
        double most = -INFINITY;
        for (size_t c = 0; c < json_array_size(logits); c++)
            most = fmax(most, json_number_value(json_array_get(logits, c)));
        assert_below(fabs(json_number_value(json_object_get(result, "score")) * (1 + exp(-most)) - 1), 1e-4);
    }
    assert_refused(TEXT("%s --labels labels.txt", predict), 2, "--labels-file");
    test_write_text("labels.txt", "// animals\n[\"cat\", \"dog\"]\n");
    assert_refused(TEXT("%s --labels-file labels.txt", predict), 1, "text around JSON");
    test_write_text("labels.txt", "Label\ncat\ndog\n");
    assert_refused(TEXT("%s --labels-file labels.txt", predict), 1, "title");
}

static void siglip_gives_no_sigmoids_for_a_text(void **state) {
    (void)state;
    static const char predict[] = "mmt-predict -m $DATA/models/siglip --labels 'a cat,a dog' --text 'a dog'";
    assert_refused(predict, 1, "--scoring");
    assert_refused(TEXT("%s -i $PICTURE", predict), 1, "leave the text out");
    assert_true(span_starts_with(span_of(shell(TEXT("%s --scoring softmax", predict), 0).out), "a dog\t"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(either_file_of_pieces_serves),
        cmocka_unit_test(modules_lead_to_an_inner_folder),
        cmocka_unit_test(what_is_not_run_is_refused_by_name),
        cmocka_unit_test(a_labels_file_gives_the_lists_result),
        cmocka_unit_test(siglip_gives_no_sigmoids_for_a_text),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
