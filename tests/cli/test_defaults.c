/* Inputs and folders on which the defaults could give a plausible, wrong vector. */
#include "shell.h"

static const json_t *vector_of(const char *line) {
    return json_object_get(json_value(shell(TEXT("%s --format json", line), 0).out), "vector");
}

static const char *printed(const json_t *value) {
    char text[1024] = "";
    json_dumpb(value, text, sizeof text - 1, 0);
    return TEXT("%s", text);
}

static void padding_is_masked_where_the_original_masks_it(void **state) {
    (void)state;
#define VILT "mmt-embed -m $DATA/models/vilt "
    const json_t *known = expected("edits", "vilt");
    const json_t *masked = json_object_get(known, "masked"), *unmasked = json_object_get(known, "unmasked");
    const char *ids = printed(json_object_get(known, "input_ids")),
               *mask = printed(json_object_get(known, "attention_mask"));
    const char *ones = "1 1 1 1 1 1 1 1 1 1 1 1";
    test_write_text("ids.txt", ids);
    shell("cp $PICTURE p.png; mkdir bare; cp $DATA/models/vilt/*config.json $DATA/models/vilt/model.* bare",
          0);
    assert_numbers(vector_of(VILT "-i p.png -t ids.txt"), masked);
    assert_numbers(vector_of("mmt-embed -m bare -i p.png -t ids.txt"), masked);
    assert_numbers(vector_of(VILT "-i p.png -t ids.txt --mask-padding no"), unmasked);

    test_write_text("m.jsonl",
                    TEXT("{\"image\": \"p.png\", \"tokens\": %s, \"attention_mask\": %s}", ids, mask));
    assert_numbers(vector_of(VILT "--batch m.jsonl --mask-padding no"), masked);
    test_write_text("m.csv", TEXT("image,tokens,attention_mask\np.png,\"%s\",%s", ids, ones));
    assert_numbers(vector_of(VILT "--batch m.csv"), unmasked);
}

static void cutting_padded_ids_keeps_their_end_token(void **state) {
    (void)state;
    static const char *const models[] = {"clip", "clip-legacy-eos"};
    for (size_t i = 0; i < 2 * COUNT_OF(models); i++) {
        const json_t *cases = expected("edits", models[i / 2]);
        const char *command = TEXT("mmt-embed -m $DATA/models/%s -t ids.txt", models[i / 2]);
        test_write_text("ids.txt", printed(member(cases, i % 2, "ids")));
        assert_numbers(vector_of(TEXT("%s --truncate", command)), member(cases, i % 2, "vector"));
        if (i % 2 == 0)
            assert_refused(command, 1, "; --truncate cuts it");
    }
}

static void both_towers_are_held_to_their_settings(void **state) {
    (void)state;
    shell("mkdir alone deep; cp $CLIP/model.safetensors alone; cp $CLIP/* deep", 0);
    assert_refused("mmt-embed -m alone -i $PICTURE --heads 3", 1, "give --activation (gelu|");
    assert_refused("echo 512 5 513 | mmt-embed -m alone -t - --text-heads 2", 1, "give --text-activation");
    assert_numbers(vector_of("mmt-embed -m alone -i $PICTURE --heads 3 --activation quick_gelu --resize 23"),
                   member(expected("models/clip", "cases"), 0, "vector"));
    shell("sed -i '0,/\"num_hidden_layers\": 2/s//\"num_hidden_layers\": 3/' deep/config.json", 0);
    assert_refused("mmt-embed -m deep --text cat", 1,
                   "text_depth is 3 (from config.json), but the tensors have 2");
}

static void a_head_on_texts_runs_in_a_batch(void **state) {
    (void)state;
    const json_t *known = expected("edits", "text_head");
    test_write_text("texts.csv", "text\nthe dog\n");
    shell(
        "mkdir probed; cp $CLIP/*.json probed; cp $DATA/edits/text-head.safetensors probed/model.safetensors",
        0);
    assert_numbers(member(json_values(shell("mmt-predict -m probed --head probe --batch texts.csv", 0).out),
                          0, "logits"),
                   known);
}

static void another_models_files_are_left_alone(void **state) {
    (void)state;
    const json_t *cases = expected("golden", "fused");
    test_write_text("ids.txt", printed(member(cases, 0, "ids")));
    shell(
        "mkdir theirs words own; cp $VILT/* $CLIP/preprocessor_config.json theirs; seq 900 >words/vocab.txt; "
        "for f in theirs words own; do cp $FUSED $f/m.pt; done",
        0);
    assert_numbers(vector_of("mmt-embed -m theirs/m.pt -i $PICTURE -t ids.txt"), member(cases, 0, "vector"));
    assert_numbers(vector_of("mmt-embed -m words/m.pt -i $PICTURE -t ids.txt"), member(cases, 0, "vector"));
    assert_refused("mmt-embed -m words/m.pt -i $PICTURE --text cat", 1,
                   "words/vocab.txt: the vocabulary has 900");
    shell("cp $TEXTS words/t.pt; echo 7 | mmt-embed -m words/t.pt -t -", 0);

    test_write_text("own/config.json", "{\"heads\": 3, \"image_size\": \"12x16\", \"activation\": \"relu\"}");
    const json_t *relu = json_object_get(json_object_get(expected("edits", "models"), "relu"), "vectors");
    assert_numbers(
        vector_of(
            "cp $DATA/edits/relu.pt own; echo 13 | mmt-embed -m own/relu.pt -i $DATA/edits/pixels.npy -t -"),
        json_array_get(relu, 3));
    assert_refused("cp $FUSED own/model.safetensors; mmt-inspect -m own/relu.pt", 1,
                   "own/config.json: it has no model_type");
}

static void the_tokenizers_class_is_checked(void **state) {
    (void)state;
    shell("mkdir v c; cp $VILT/* v; cp $CLIP/* c; sed -i 's/BertTokenizer/BertJapaneseTokenizer/; "
          "s/CLIPTokenizer/BertTokenizer/' [vc]/tokenizer_config.json",
          0);
    assert_refused("mmt-embed -m v -i $PICTURE --text cat", 1, "tokenizer_class is 'BertJapaneseTokenizer'");
    assert_refused("mmt-embed -m c --text cat", 1, "tokenizer_class is 'BertTokenizer'");
}

static void nothing_in_a_folder_that_changes_the_vector_is_passed_over(void **state) {
    (void)state;
    shell("for f in lora named null; do mkdir $f; cp $VIT/* $f; done; echo {} >lora/adapter_config.json", 0);
    assert_refused("mmt-embed -m lora -i $PICTURE", 1, "merge the adapter first");
    assert_refused("mmt-embed -m lora/model.safetensors -i $PICTURE", 1, "merge the adapter first");

    shell(
        "mv named/model.safetensors named/new.safetensors; cp $DATA/models/vit-base/model.safetensors named; "
        "sed -i '1a \"transformers_weights\": \"new.safetensors\",' named/config.json",
        0);
    assert_numbers(vector_of("mmt-embed -m named -i $PICTURE"),
                   member(expected("models/vit", "cases"), 0, "vector"));
    assert_refused("sed -i 's|\"new|\"../null/model|' named/config.json; mmt-inspect -m named", 1,
                   "within the model's folder");

    shell("sed -i 's/\"do_normalize\": true/\"do_normalize\": null/' null/preprocessor_config.json", 0);
    assert_numbers(vector_of("mmt-embed -m null -i $PICTURE"), expected("edits", "unnormalised"));
}

static void a_shape_check_sees_a_projection(void **state) {
    (void)state;
#define PROJECTED "mmt-inspect -m $DATA/edits/projection.pt --heads 3 --image-size 12x16 "
    assert_refused(PROJECTED "--expect output=2x12", 1,
                   "Name a last linear layer in --projection, a classifier in --head");
    shell(PROJECTED "--projection proj --expect output=2x5", 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padding_is_masked_where_the_original_masks_it),
        cmocka_unit_test(cutting_padded_ids_keeps_their_end_token),
        cmocka_unit_test(both_towers_are_held_to_their_settings),
        cmocka_unit_test(a_head_on_texts_runs_in_a_batch),
        cmocka_unit_test(another_models_files_are_left_alone),
        cmocka_unit_test(the_tokenizers_class_is_checked),
        cmocka_unit_test(nothing_in_a_folder_that_changes_the_vector_is_passed_over),
        cmocka_unit_test(a_shape_check_sees_a_projection),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
