#include "weights/opening.h"

#include "base/json.h"
#include "base/span.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

static void check_tensor(const checkpoint *file, const char *name, const json_t *expected) {
    mmt_error error;
    const tensor *found = checkpoint_find(file, name);
    if (!found) {
        fail_msg("%s has no %s", file->name, name);
        return;
    }
    const json_t *shape = json_object_get(expected, "shape"), *values = json_object_get(expected, "values");
    assert_string_equal(found->dtype, json_string_value(json_object_get(expected, "dtype")));
    assert_int_equal(found->owner_length, json_string_length(json_object_get(expected, "owner")));
    assert_int_equal(found->rank, json_array_size(shape));
    for (size_t i = 0; i < found->rank; i++)
        assert_int_equal(found->shape[i], (size_t)json_number_value(json_array_get(shape, i)));
    float *actual = ARENA_NEW(test_memory(), float, found->count);
    if (json_is_null(values)) {
        assert_fails(tensor_read(found, actual, &error), MMT_ERROR_UNSUPPORTED, name);
        return;
    }
    assert_int_equal(found->count, json_array_size(values));
    assert_ok(tensor_read(found, actual, &error));
    for (size_t i = 0; i < found->count; i++)
        assert_true(actual[i] == json_number_value(json_array_get(values, i)));
}

static void check_and_close(checkpoint *file, json_t *tensors) {
    mmt_error error;
    const char *name;
    json_t *expected;
    json_object_foreach(tensors, name, expected) {
        check_tensor(file, name, expected);
    }
    assert_int_equal(file->tensor_count, json_object_size(tensors));
    assert_ok(checkpoint_check_unchanged(file, &error));
    checkpoint_close(file);
}

static void every_fixture_gives_pytorchs_tensors(void **state) {
    (void)state;
    mmt_error error;
    json_t *fixtures, *tensors;
    const char *name;
    assert_ok(json_read_optional(WEIGHTS_DIR, "expected.json", &fixtures, &error));
    assert_true(json_object_size(fixtures) > 10);
    json_object_foreach(fixtures, name, tensors) {
        const char *path = arena_printf(test_memory(), WEIGHTS_DIR "/%s", name);
        checkpoint file;
        assert_ok(checkpoint_open(path, &file, &error));
        check_and_close(&file, tensors);
        if (file_is_folder(path))
            continue;
        assert_ok(checkpoint_open_memory(test_read(path), &file, &error));
        assert_null(file.folder);
        check_and_close(&file, tensors);
    }
    json_decref(fixtures);
}

static void other_files_are_named(void **state) {
    (void)state;
    mmt_error error;
    static const struct {
        const char *name;
        mmt_status status;
        const char *words;
    } files[] = {
        {"legacy.pt", MMT_ERROR_UNSUPPORTED, "before 1.6"},
        {"script.pt", MMT_ERROR_UNSUPPORTED, "TorchScript"},
        {"exported.pt2", MMT_ERROR_UNSUPPORTED, "from torch.export"},
        {"unfinished.pt", MMT_ERROR_FORMAT, "torch.save failed"},
        {"protocol-1.pt", MMT_ERROR_UNSUPPORTED, "protocol is not 2 to 5"},
        {"tensor.pt", MMT_ERROR_FORMAT, "no named tensors"},
        {"list.pt", MMT_ERROR_FORMAT, "no named tensors"},
        {"meta.pt", MMT_ERROR_UNSUPPORTED, "fc.weight is not a plain dense tensor"},
        {"sparse.pt", MMT_ERROR_UNSUPPORTED, "fc.weight is not a plain dense tensor"},
        {"quantised.pt", MMT_ERROR_UNSUPPORTED, "before quantising"},
        {"expanded.pt", MMT_ERROR_LIMIT, "with fc.weight the tensors claim more"},
        {"rank.pt", MMT_ERROR_LIMIT, "9 dimensions"},
        {"deflated.pt", MMT_ERROR_UNSUPPORTED, "compressed after torch.save"},
        {"big-endian.pt", MMT_ERROR_UNSUPPORTED, "a big-endian machine"},
        {"download.zip", MMT_ERROR_UNSUPPORTED, "it holds model.pt"},
        {"model.tar", MMT_ERROR_UNSUPPORTED, "a tar archive"},
        {"model.gz", MMT_ERROR_UNSUPPORTED, "gzip"},
        {"plain.pkl", MMT_ERROR_UNSUPPORTED, "plain Python pickle"},
        {"arrays.npz", MMT_ERROR_UNSUPPORTED, "NumPy"},
        {"model.onnx", MMT_ERROR_UNSUPPORTED, "ONNX"},
        {"../../npy/f4.npy", MMT_ERROR_FORMAT, "one NumPy array"},
        {"../../golden/picture.png", MMT_ERROR_FORMAT, "a PNG picture"},
        {"../config/vit.json", MMT_ERROR_FORMAT, "JSON, not weights"},
        {"absent.pt", MMT_ERROR_FILE, "No such file"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = arena_printf(test_memory(), WEIGHTS_DIR "/refused/%s", files[i].name);
        assert_fails(try_path(path, &error), files[i].status, files[i].words);
        assert_non_null(strstr(error.message, files[i].name));
    }
}

static void failed_downloads_are_named(void **state) {
    (void)state;
    mmt_error error;
    assert_fails(try_bytes(span_of("version https://git-lfs.github.com/spec/v1\noid sha256:00\n"), &error),
                 MMT_ERROR_FORMAT, "git lfs pull");
    assert_fails(try_bytes(span_of("\xEF\xBB\xBF\r\n <!DOCTYPE html><html>"), &error), MMT_ERROR_FORMAT,
                 "HTML");
    assert_fails(try_bytes(span_of("Entry not found"), &error), MMT_ERROR_FORMAT, "\"Entry not found\"");
    assert_fails(try_bytes(span_of("GGUF\x03"), &error), MMT_ERROR_UNSUPPORTED, "GGUF");
    assert_fails(try_bytes((byte_span){0}, &error), MMT_ERROR_FORMAT, "empty");
    assert_fails(try_bytes((byte_span){arena_zeroed(test_memory(), 600, 1), 600}, &error), MMT_ERROR_FORMAT,
                 "neither safetensors nor");
}

static void a_file_cut_anywhere_is_refused(void **state) {
    (void)state;
    mmt_error error;
    const char *paths[] = {WEIGHTS_DIR "/torch/rezipped.pt", WEIGHTS_DIR "/safetensors/types.safetensors"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        for (byte_span bytes = test_read(paths[i]); --bytes.size > 3;)
            assert_fails(try_bytes(bytes, &error), MMT_ERROR_FORMAT, "cut short");
}

static const char *copy_fixture(const char *fixture, const char *name) {
    const byte_span bytes = test_read(arena_printf(test_memory(), WEIGHTS_DIR "/%s", fixture));
    return test_write(name, bytes.data, bytes.size);
}

static void content_decides_and_the_folder_is_known(void **state) {
    (void)state;
    mmt_error error;
    checkpoint file;
    const char *path = copy_fixture("torch/plain.pt", "mödel 一/weights.safetensors");
    const char *folder = test_path("mödel 一");
    assert_fails(try_path(folder, &error), MMT_ERROR_FILE, "name the weights file itself");
    assert_ok(checkpoint_open(path, &file, &error));
    assert_string_equal(file.folder, folder);
    checkpoint_close(&file);

    copy_fixture("torch/plain.pt", "mödel 一/pytorch_model.bin");
    assert_ok(try_path(folder, &error));
    path = copy_fixture("safetensors/types.safetensors", "mödel 一/model.safetensors");
    assert_ok(checkpoint_open(test_path("mödel 一/"), &file, &error));
    assert_string_equal(file.name, path);
    assert_string_equal(file.folder, folder);
    assert_int_equal(file.metadata_count, 1);
    assert_string_equal(file.metadata[0].name, "num_attention_heads");
    assert_string_equal(file.metadata[0].value, "4");
    checkpoint_close(&file);

    test_enter(folder);
    assert_ok(checkpoint_open("model.safetensors", &file, &error));
    assert_string_equal(file.folder, ".");
    checkpoint_close(&file);
#ifndef _WIN32
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_fails(try_path("pipe", &error), MMT_ERROR_FILE, "not a regular file");
#endif
    test_enter("/");
}

static mmt_status try_index(const char *index, mmt_error *error) {
    test_write_text("shards/model.safetensors.index.json", quoted(index));
    return try_path(test_path("shards"), error);
}

static void bad_shards_are_refused(void **state) {
    (void)state;
    mmt_error error;
    copy_fixture("torch/plain.pt", "shards/one");
    copy_fixture("torch/plain.pt", "shards/two");
    assert_fails(try_index("{}", &error), MMT_ERROR_FORMAT, "no weight_map");
    assert_fails(try_index("{'weight_map': {'a': 'one', 'b': 'three'}}", &error), MMT_ERROR_FILE,
                 "three: No such");
    assert_fails(try_index("{'weight_map': {'a': '../one'}}", &error), MMT_ERROR_FORMAT, "of this folder");
    assert_fails(try_index("{'weight_map': {'a': 'one', 'b': 'two'}}", &error), MMT_ERROR_FORMAT,
                 "two tensors are named fc.bias");
}

static void overwriting_is_noticed_and_replacing_is_harmless(void **state) {
    (void)state;
    mmt_error error;
    checkpoint file;
    float values[6];
    const char *path = copy_fixture("torch/plain.pt", "live.pt");
    assert_ok(checkpoint_open(path, &file, &error));
#ifndef _WIN32 /* which replaces no file that is open */
    assert_true(system_rename(test_write_text("next.pt", ""), path));
#endif
    assert_ok(tensor_read(checkpoint_find(&file, "fc.weight"), values, &error));
    assert_ok(checkpoint_check_unchanged(&file, &error));
    checkpoint_close(&file);

    copy_fixture("torch/plain.pt", "live.pt");
    assert_int_equal(utime(path, &(struct utimbuf){1, 1}), 0);
    assert_ok(checkpoint_open(path, &file, &error));
    test_write_text("live.pt", "");
    assert_fails(tensor_read(checkpoint_find(&file, "fc.weight"), values, &error), MMT_ERROR_FILE,
                 "live.pt: changed while");
    copy_fixture("torch/gpu.pt", "live.pt");
    assert_fails(checkpoint_check_unchanged(&file, &error), MMT_ERROR_FILE, "live.pt: changed while");
    checkpoint_close(&file);
}

static float *draw(uint64_t seed, const random_tensor *tensors, size_t count, const char *name) {
    mmt_error error;
    checkpoint file;
    assert_ok(checkpoint_open_random(seed, tensors, count, &file, &error));
    const tensor *found = checkpoint_find(&file, name);
    float *values = ARENA_NEW(test_memory(), float, found->count);
    assert_ok(tensor_read(found, values, &error));
    assert_ok(checkpoint_check_unchanged(&file, &error));
    checkpoint_close(&file);
    return values;
}

static void random_tensors_are_even_and_depend_on_seed_and_name(void **state) {
    (void)state;
    enum { COUNT = 40000 };
    const random_tensor tensors[] = {{"z", 2, {200, 200}, 1, 0.5f}, {"a", 2, {200, 200}, 1, 0.5f}};
    const float *z = draw(7, tensors, 2, "z");
    const float *others[] = {draw(7, tensors, 2, "a"), draw(8, tensors, 2, "z"), z + 1};
    assert_memory_equal(z, draw(7, tensors, 1, "z"), COUNT * sizeof *z);
    double mean = 0, variance = 0;
    for (size_t i = 0; i < COUNT; i++) {
        assert_below(fabsf(z[i] - 1), 0.5);
        mean += z[i] / (double)COUNT;
        variance += pow(z[i] - 1, 2) / COUNT;
    }
    assert_below(fabs(mean - 1), 0.01);
    assert_below(fabs(variance * 12 - 1), 0.03);
    for (size_t k = 0; k < COUNT_OF(others); k++) {
        double correlation = 0;
        for (size_t i = 0; i < COUNT - 1; i++)
            correlation += (z[i] - 1) * (others[k][i] - 1) * 12.0 / COUNT;
        assert_below(fabs(correlation), 0.03);
    }

    mmt_error error;
    checkpoint file;
    const random_tensor huge = {"huge", 3, {1 << 30, 1 << 30, 1 << 30}, 0, 1};
    assert_fails(checkpoint_open_random(0, &huge, 1, &file, &error), MMT_ERROR_LIMIT, "huge");
    checkpoint_close(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fixture_gives_pytorchs_tensors),
        cmocka_unit_test(other_files_are_named),
        cmocka_unit_test(failed_downloads_are_named),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(content_decides_and_the_folder_is_known),
        cmocka_unit_test(bad_shards_are_refused),
        cmocka_unit_test(overwriting_is_noticed_and_replacing_is_harmless),
        cmocka_unit_test(random_tensors_are_even_and_depend_on_seed_and_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
