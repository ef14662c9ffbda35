#include "shell.h"

#include <math.h>

#define TEXTS "echo 5 9 0 9 33 | mmt-embed -m $TEXTS -t - "

static void npy_holds_the_weights(void **state) {
    (void)state;
    const json_t *golden = member(expected("golden", "classifier"), 1, "attention");
    shell(TEXTS "--attention mean.npy && " TEXTS "--attention heads.npy --per-head --block 0", 0);
    const float *mean = read_npy("mean.npy", "5x5"), *heads = read_npy("heads.npy", "4x5x5");
    for (size_t row = 0; row < 5; row++)
        assert_floats(mean + row * 5, json_array_get(golden, row));
    for (size_t i = 0; i < 25; i++)
        assert_below(fabsf(heads[i] + heads[25 + i] + heads[50 + i] + heads[75 + i] - 4 * mean[i]), 1e-5);
}

static void svg_has_the_words_as_text(void **state) {
    (void)state;
    test_write_text("words.txt", "<unk>\n<pad>\n<b>&\n\033x\n");
    shell("echo 0 2 3 30 | mmt-embed -m $TEXTS -t - --vocabulary words.txt --attention map.svg", 0);
    const char *svg = text_of("map.svg");
    assert_int_equal(count_of(svg, ">&lt;b&gt;&amp;</text>"), 2);
    assert_int_equal(count_of(svg, ">?x</text>"), 2);
    assert_int_equal(count_of(svg, ">#30</text>"), 2);

    /* The golden weight of query 1 on key 0 is 0.053, and the largest is 0.332. */
    shell(TEXTS "--attention map.svg", 0);
    assert_contains(text_of("map.svg"),
                    "<rect x=\"0\" y=\"1\" width=\"1\" height=\"1\" fill-opacity=\"0.16\"/>");
    assert_refused(TEXTS "--attention map.png", 2, "use .svg");
    assert_refused("mmt-embed -m $VIT -i $PICTURE --attention map.svg", 2, "use .png");
    assert_refused("yes 7 | head -513 | mmt-embed -m $TEXTS -t - --attention map.svg", 1, "use .npy");
}

static mmt_image decode(const char *path) {
    mmt_error error;
    mmt_model *model;
    mmt_session *session;
    mmt_image rgb, file = mmt_image_file(path);
    assert_ok(mmt_model_load(DATA_DIR "/models/vit", NULL, &model, &error));
    assert_ok(mmt_session_create(NULL, &session, &error));
    assert_ok(mmt_image_decode(session, model, &file, &rgb, &error));
    rgb.data = arena_string(test_memory(), rgb.data, rgb.height * rgb.stride);
    mmt_session_free(session);
    mmt_model_free(model);
    return rgb;
}

static void png_is_hottest_on_the_patch_with_most_weight(void **state) {
    (void)state;
    shell("mmt-embed -m $VIT -i $PICTURE --attention a.npy && cat $PICTURE | mmt-embed -m $VIT -i - "
          "--attention a.png",
          0);
    const float *patches = read_npy("a.npy", "17x17") + 1;
    const mmt_image drawn = decode("a.png");
    assert_int_equal(drawn.width, 448);
    assert_int_equal(drawn.height, 282);
    size_t most = 0;
    for (size_t i = 0; i < 16; i++)
        most = patches[i] > patches[most] ? i : most;
    /* Grey adds the same to each channel, and only the top of the scale has far more green than blue. */
    for (size_t i = 0; i < 16; i++) {
        const size_t x = (2 * (i % 4) + 1) * drawn.width / 8, y = (2 * (i / 4) + 1) * drawn.height / 8;
        const uint8_t *pixel = (const uint8_t *)drawn.data + y * drawn.stride + x * 3;
        if (i == most || patches[i] < patches[most] / 2)
            assert_int_equal(pixel[1] > pixel[2] + 50, i == most);
    }
}

static void png_lists_the_words(void **state) {
    (void)state;
    const char *command = "mmt-embed -m $VILT -i $PICTURE --text 'How many cats?' --attention";
    const char *list = shell(TEXT("%s a.npy && %s a.png", command, command), 0).err;
    const float *weights = (const float *)(test_read("a.npy").data + 128);
    assert_contains(list, TEXT("\n%.4f  how\n%.4f  many\n", (double)weights[1], (double)weights[2]));
    assert_true(decode("a.png").height > 282);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(npy_holds_the_weights),
        cmocka_unit_test(svg_has_the_words_as_text),
        cmocka_unit_test(png_is_hottest_on_the_patch_with_most_weight),
        cmocka_unit_test(png_lists_the_words),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
