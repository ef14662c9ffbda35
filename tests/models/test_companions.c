/* Config files and metadata, as each family reads them. */
#include "support/companions.h"
#include "support/tiers.h"
#include "weights/opening.h"

static settings all;
static model_files file;

static mmt_status read_as(const char *name, const mmt_setting *given, mmt_error *error) {
    const mmt_load_options options = test_options(NULL, given);
    error_clear(error);
    return read_companions(file, family_named(name), &options, test_memory(), &all, error);
}

/* A folder with the files that are not NULL. */
static void lay_out(const char *model, const char *preprocessor) {
    static int folders;
    const char *folder = arena_printf(test_memory(), "%d", folders++);
    file = (model_files){
        {.name = "weights", .folder = test_path(folder)}, test_path(folder), .given_as_folder = true};
    if (model)
        test_write_text(arena_printf(test_memory(), "%s/config.json", folder), quoted(model));
    if (preprocessor)
        test_write_text(arena_printf(test_memory(), "%s/preprocessor_config.json", folder),
                        quoted(preprocessor));
}

/* `expected` is "name=value name=value", in any order. */
static void assert_in_force(const char *expected) {
    const char *padded = arena_printf(test_memory(), " %s ", expected);
    size_t length = 1;
    for (setting_id id = 0; id < SETTING_COUNT; id++) {
        const char *entry =
            all.value[id] ? arena_printf(test_memory(), " %s=%s ", setting_name(id), all.value[id]) : " ";
        if (!strstr(padded, entry))
            fail_msg("%s is not in: %s", entry, expected);
        length += strlen(entry) - 1;
    }
    assert_int_equal(length, *expected ? strlen(padded) : 1);
}

typedef struct example {
    const char *family, *config, *preprocessor;
    mmt_status status;
    const char *result; /* the settings, or words of the message */
} example;

static void check(const example *examples, size_t count) {
    for (const example *one = examples; one < examples + count; one++) {
        mmt_error error;
        lay_out(one->config, one->preprocessor);
        assert_fails(read_as(one->family, NULL, &error), one->status, one->status ? one->result : "");
        if (one->status == MMT_OK)
            assert_in_force(quoted(one->result));
    }
}

#define CLIP_TEXT "text_heads=8 text_norm_eps=1e-05 text_activation=quick_gelu"

static void configs_become_settings(void **state) {
    (void)state;
    static const example examples[] = {
        {"mmt", NULL, NULL, MMT_OK, ""},
        {"mmt",
         "{'model_type': 'mmt', 'num_attention_heads': 4, 'image_size': [8, 12], 'tokenizer': "
         "'basic_english',"
         " 'pad_to': null, 'pad_token_id': 1, 'id2label': {'0': 'a'}, 'layer_norm_eps': 1e-6, 'dim': null,"
         " 'hidden_act': 'gelu', 'prefix': 'x', 'best_loss': Infinity}",
         NULL, MMT_OK,
         "heads=4 image_size=8x12 tokenizer=basic_english pad_to=none pad_id=1 labels={'0':'a'} "
         "norm_eps=1e-06 "
         "activation=gelu"},
        {"mmt", "\xEF\xBB\xBF{'Heads': '4',\r\n'exif': false, 'image_size': {'width': 3, 'height': 2}}", NULL,
         MMT_OK, "heads=4 image_size=2x3 exif=no"},
        {"text-classifier", "{'model_type': 'Text_Classifier', 'pad_to': 64}", NULL, MMT_OK, "pad_to=64"},
        {"vit", "{'model_type': 'vit', 'id2label': {'0': 'LABEL_0', '1': 'LABEL_1'}, 'pruned_heads': {}}",
         NULL, MMT_OK, "heads=12 norm_eps=1e-12 activation=gelu"},
        {"vit", "{'hidden_size': 8, 'problem_type': 'multi_label_classification'}", NULL, MMT_OK,
         "scoring=sigmoid dim=8"},
        {"vilt", "{'model_type': 'vilt', 'max_position_embeddings': 40, 'max_image_length': -1}", NULL,
         MMT_OK, "heads=12 norm_eps=1e-12 activation=gelu max_tokens=40"},
        {"clip", "{'model_type': 'clip'}", NULL, MMT_OK,
         "heads=12 eos_id=49407 norm_eps=1e-05 activation=quick_gelu " CLIP_TEXT},
        {"clip",
         "{'model_type': 'clip', 'text_config': {'eos_token_id': 2, 'hidden_size': 9, 'id2label': {'0': "
         "'a'}},"
         " 'text_config_dict': null, 'vision_config': {'hidden_act': 'gelu', 'patch_size': 32},"
         " 'vision_config_dict': {'num_attention_heads': 16}}",
         NULL, MMT_OK, "heads=16 text_dim=9 eos_id=2 norm_eps=1e-05 activation=quick_gelu " CLIP_TEXT},
        {"clip", "{'model_type': 'clip_text_model', 'hidden_size': 9, 'vocab_size': 7}", NULL, MMT_OK,
         "eos_id=49407 " CLIP_TEXT " vocab_size=7 text_dim=9"},
        {"clip", "{'model_type': 'clip_vision_model', 'hidden_size': 9}", NULL, MMT_OK,
         "heads=12 norm_eps=1e-05 activation=quick_gelu dim=9"},
        {"vit", "{'heads': 3, 'hidden_act': 'gelu_new'}", NULL, MMT_OK, "heads=3 activation=gelu_tanh"},
    };
    check(examples, COUNT_OF(examples));
}

static void bad_configs_are_refused(void **state) {
    (void)state;
    static const example examples[] = {
        {"vit", "{'model_type': 'deit'}", NULL, MMT_ERROR_UNSUPPORTED, "config.json: model_type is 'deit'"},
        {"mmt", "{'model_type': 'vit'}", NULL, MMT_ERROR_UNSUPPORTED, "the tensors are those of mmt"},
        {"mmt", "[]", NULL, MMT_ERROR_FORMAT, "not a JSON object"},
        {"mmt", "{\n'heads': 4,\n}", NULL, MMT_ERROR_FORMAT, "config.json: bad JSON on line 3"},
        {"mmt", "{'heads': 4, 'num_attention_heads': 8}", NULL, MMT_ERROR_SETTING, "heads is given twice"},
        {"mmt", "{'vocabulary': '/v.txt'}", NULL, MMT_ERROR_SETTING, "within the model's folder"},
        {"mmt", "{'vocabulary': 'a/../../v.txt'}", NULL, MMT_ERROR_SETTING, "within the model's folder"},
        {"vit", "{'hidden_act': 'silu'}", NULL, MMT_ERROR_UNSUPPORTED,
         "hidden_act is 'silu', which is not supported; use gelu|"},
        {"vit", "{'qkv_bias': false}", NULL, MMT_ERROR_UNSUPPORTED, "qkv_bias is 'false', and only true"},
        {"vit", "{'pruned_heads': {'0': [1]}}", NULL, MMT_ERROR_UNSUPPORTED, "pruned_heads"},
        {"vit", "{'quantization_config': {}}", NULL, MMT_ERROR_UNSUPPORTED, "quantization_config"},
        {"vilt", "{'max_image_length': 200}", NULL, MMT_ERROR_UNSUPPORTED, "max_image_length"},
        {"clip", "{'text_config': {'hidden_act': 'silu'}}", NULL, MMT_ERROR_UNSUPPORTED,
         "text_config: hidden_act"},
        {"clip", "{'text_config': 3}", NULL, MMT_ERROR_FORMAT, "text_config is not a JSON object"},
    };
    check(examples, COUNT_OF(examples));
}

#define CLIP_COLOURS "mean=0.48145466,0.4578275,0.40821073 std=0.26862954,0.26130258,0.27577711"

static void processors_become_settings(void **state) {
    (void)state;
    static const example examples[] = {
        {"vit", "{'image_size': 384}", "{'size': 384, 'feature_extractor_type': 'ViTFeatureExtractor'}",
         MMT_OK, "image_size=384 resize=stretch crop_rounding=floor filter=bilinear mean=0.5 std=0.5"},
        {"vit", NULL,
         "{'size': {'height': 8, 'width': 6}, 'do_normalize': false, 'do_rescale': false, 'image_std': 2}",
         MMT_OK, "image_size=8x6 resize=stretch crop_rounding=floor filter=bilinear rescale=1 mean=0 std=1"},
        {"vit", NULL, "{'size': 9, 'do_center_crop': true, 'crop_size': [8, 6], 'resample': 3}", MMT_OK,
         "image_size=8x6 resize=9x9 crop_rounding=floor filter=bicubic mean=0.5 std=0.5"},
        {"clip", NULL, "{'size': 9, 'crop_size': 8, 'feature_extractor_type': 'CLIPFeatureExtractor'}",
         MMT_OK, "image_size=8x8 resize=9 crop_rounding=floor filter=bicubic " CLIP_COLOURS},
        {"mmt", NULL, "{'image_processor_type': 'CLIPImageProcessorFast', 'pad_size': null}", MMT_OK,
         "image_size=224x224 resize=224 crop_rounding=floor filter=bicubic " CLIP_COLOURS},
        {"mmt", NULL, "{'image_mean': [1, 2, 3]}", MMT_OK, "resize=stretch crop_rounding=floor mean=1,2,3"},
        {"vilt", "{'image_size': 384}", "{'size': 320, 'size_divisor': 16}", MMT_OK,
         "image_size=384 resize=320 size_divisor=16 filter=bicubic mean=0.5 std=0.5"},
        {"vilt", NULL, "{'size': {'shortest_edge': 30}, 'rescale_factor': 0.5}", MMT_OK,
         "resize=30 filter=bicubic rescale=0.5 mean=0.5 std=0.5"},
        {"vit", "{'image_size': 384}", "{'size': 224}", MMT_ERROR_SETTING,
         "preprocessor_config.json: it makes pictures of 224x224, but image_size in config.json is 384x384"},
        {"vit", NULL, "{'resample': 1}", MMT_ERROR_UNSUPPORTED, "resample is '1'"},
        {"vit", NULL, "{'do_resize': false}", MMT_ERROR_UNSUPPORTED, "do_resize"},
        {"vit", NULL, "{'do_resize': null}", MMT_ERROR_UNSUPPORTED, "do_resize"},
        {"vit", NULL, "{'do_normalize': 'no'}", MMT_ERROR_SETTING, "true or false"},
        {"vit", NULL, "{'size': {'shortest_edge': 9}}", MMT_ERROR_UNSUPPORTED, "any shape"},
        {"vit", NULL, "{'size': {'max_height': 9, 'max_width': 9}}", MMT_ERROR_SETTING, "max_height"},
        {"vit", NULL, "{'image_processor_type': 'ViTMatteImageProcessor'}", MMT_ERROR_UNSUPPORTED,
         "ViTMatte"},
        {"vit", NULL, "[]", MMT_ERROR_FORMAT, "not a JSON object"},
        {"clip", NULL, "{'size': {'shortest_edge': 9, 'longest_edge': 12}}", MMT_ERROR_UNSUPPORTED,
         "longest_edge"},
        {"vilt", NULL, "{'size': [8, 8]}", MMT_ERROR_UNSUPPORTED, "only a shortest_edge"},
        {"vilt", NULL, "{'image_processor_type': 'ViTImageProcessor'}", MMT_ERROR_UNSUPPORTED, "use Vilt"},
        {"mmt", NULL, "{'crop_size': 8}", MMT_ERROR_SETTING, "no size"},
    };
    check(examples, COUNT_OF(examples));
}

static void files_beside_the_weights_count_unless_they_are_another_models(void **state) {
    (void)state;
    mmt_error error;
#define PROCESSED "resize=stretch crop_rounding=floor mean=2"
    static const char *const cases[][2] = {
        {"{'model_type': 'mmt', 'heads': 4}", "heads=4 " PROCESSED},
        {"{'Model_Type': ' MMT ', 'heads': 4}", "heads=4 " PROCESSED},
        {"{'model_type': 'vit', 'heads': 4}", ""},
        {"{'model_type': 'gpt2', 'heads': 4}", ""},
        {"{'heads': 4}", "heads=4 " PROCESSED},
        {"{'learning_rate': 4}", PROCESSED},
        {"[4]", PROCESSED},
        {NULL, PROCESSED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        lay_out(cases[i][0], "{'image_mean': 2}");
        file.given_as_folder = false;
        assert_ok(read_as("mmt", NULL, &error));
        assert_in_force(cases[i][1]);
    }
    lay_out("{'architectures': ['Other'], 'num_attention_heads': 12}", NULL);
    file.given_as_folder = false;
    assert_fails(read_as("mmt", NULL, &error), MMT_ERROR_SETTING,
                 "config.json: it has no model_type, and may describe another");
}

static void the_caller_wins_then_metadata_then_files(void **state) {
    (void)state;
    mmt_error error;
    lay_out("{'heads': 1, 'pad_to': 1, 'dim': 1, 'hidden_act': 'relu'}", "{'size': 1, 'image_std': 3}");
    const char *processor =
        arena_printf(test_memory(), "%s/processor_config.json", strrchr(file.folder, '/') + 1);
    test_write_text(processor, quoted("{'image_processor': {'size': 2, 'image_mean': 2}}"));
    mmt_setting metadata[] = {{"format", "pt"}, {"heads", "2"}, {"pad_to", "2"}, {"vocabulary", "a/v.txt"}};
    const mmt_setting given[] = {{"heads", "3"}, {"activation", "gelu"}, {"image_size", "3"}, {0}};
    file.weights.metadata = metadata;
    file.weights.metadata_count = COUNT_OF(metadata);
    assert_ok(read_as("mmt", given, &error));
    assert_in_force(arena_printf(test_memory(),
                                 "heads=3 image_size=3 resize=stretch crop_rounding=floor mean=2 "
                                 "vocabulary=%s/a/v.txt pad_to=2 activation=gelu dim=1",
                                 file.folder));
    assert_string_equal(all.origin[SETTING_PAD_TO], "metadata");
    assert_string_equal(all.origin[SETTING_DIM], "config.json");
    assert_string_equal(all.origin[SETTING_MEAN], "processor_config.json");

    file.folder = file.weights.folder = NULL;
    assert_ok(read_as("mmt", NULL, &error));
    assert_in_force("heads=2 pad_to=2");
    metadata[0] = (mmt_setting){"depth", "many"};
    assert_fails(read_as("mmt", NULL, &error), MMT_ERROR_SETTING, "weights: metadata: depth");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(configs_become_settings),
        cmocka_unit_test(bad_configs_are_refused),
        cmocka_unit_test(processors_become_settings),
        cmocka_unit_test(files_beside_the_weights_count_unless_they_are_another_models),
        cmocka_unit_test(the_caller_wins_then_metadata_then_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
