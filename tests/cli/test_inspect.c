#include "shell.h"

static void json_has_the_default_sizes(void **state) {
    (void)state;
    const json_t *facts = json_values(shell("mmt-inspect --random 42 --json --expect output=2x256", 0).out);
    const char *const keys[] = {"dim", "depth", "heads", "vocab_size", "max_tokens", "parameters"};
    const json_int_t values[] = {256, 4, 4, 1000, 32, 3682058};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_int_equal(json_integer_value(member(facts, 0, keys[i])), values[i]);
    assert_string_equal(json_string_value(member(facts, 0, "family")), "mmt");
    assert_string_equal(json_string_value(member(facts, 0, "image_size")), "224x224");
    assert_string_equal(json_string_value(member(facts, 0, "output")), "2x256");
}

static void every_family_runs(void **state) {
    (void)state;
    shell("mmt-inspect -m $TEXTS --expect family=text-classifier --expect output=2x24", 0);
    shell("mmt-inspect -m $VILT --expect family=vilt --expect output=2x18", 0);
    shell("mmt-inspect -m $VIT --expect image-size=28 --expect image_size=28x28 --expect filter=bilinear", 0);
    shell("mmt-inspect -m $CLIP --expect output=2x13", 0);
    shell("mmt-inspect --random 1 --dim 30 --heads 5 --image-size 12x20 --patch-size 4 --max_tokens 3 "
          "--expect output=2x30 --expect image_size=12x20",
          0);
}

static void a_mismatch_gives_both_values(void **state) {
    (void)state;
    const char *said =
        shell("mmt-inspect -m $FUSED --expect output=2x256 --expect dim=36 --expect heads=4", 1).err;
    assert_string_equal(said, "mmt-inspect: output is 2x36, expected 2x256; heads is 3, expected 4\n");
    assert_refused("mmt-inspect -m $FUSED --expect colour=red", 2, "colour");
    assert_refused("mmt-inspect -m $FUSED --expect dim", 2, "KEY=VALUE");
}

static void settings_show_their_origin_and_unknown_tensors_are_named(void **state) {
    (void)state;
    const byte_span file = test_read(DATA_DIR "/golden/fused.safetensors");
    memcpy(memmem(file.data, file.size, "head.bias", 9), "task", 4);
    test_write("task.safetensors", file.data, file.size);
    const outcome result = shell("mmt-inspect -m task.safetensors --heads 6 --json", 0);
    assert_contains(result.err, "left alone: task.");
    assert_contains(result.out, "\"heads\": {\"value\": \"6\", \"origin\": \"caller\"}");
    assert_contains(result.out,
                    "{\"name\": \"task.bias\", \"dtype\": \"F32\", \"shape\": [5], \"unknown\": true}");
    assert_contains(shell("mmt-inspect -m task.safetensors", 0).out, "[5]  (unknown, left alone)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_has_the_default_sizes),
        cmocka_unit_test(every_family_runs),
        cmocka_unit_test(a_mismatch_gives_both_values),
        cmocka_unit_test(settings_show_their_origin_and_unknown_tensors_are_named),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
