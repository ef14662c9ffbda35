/* mmt_attention against PyTorch's scaled_dot_product_attention in float64. */
#include "support/cases.h"
#include "support/tiers.h"

static mmt_session *session_on(const char *backend, size_t threads) {
    mmt_session_options options = mmt_session_defaults();
    options.backend = backend;
    options.threads = threads;
    mmt_session *session = NULL;
    mmt_error error;
    assert_ok(mmt_session_create(&options, &session, &error));
    return session;
}

static mmt_attention_args read_args(const checkpoint *file, const char *name, const json_t *options) {
    const case_tensor q = case_read(file, name, "q"), v = case_read(file, name, "v");
    const case_tensor hidden = case_read(file, name, "hidden");
    uint8_t *mask = hidden.values ? ARENA_NEW(test_memory(), uint8_t, hidden.count) : NULL;
    for (size_t i = 0; mask && i < hidden.count; i++)
        mask[i] = hidden.values[i] > 0 ? (uint8_t)(1 + i % 255) : 0;
    return (mmt_attention_args){
        .struct_size = sizeof(mmt_attention_args),
        .heads = q.shape[0],
        .queries = q.shape[1],
        .keys = v.shape[1],
        .key_dim = q.shape[2],
        .value_dim = v.shape[2],
        .q = q.values,
        .k = case_read(file, name, "k").values,
        .v = v.values,
        .key_padding_mask = mask,
        .causal = json_is_true(json_object_get(options, "causal")),
        .scale = (float)json_number_value(json_object_get(options, "scale")),
    };
}

static void matches_pytorch_on_any_threads(void **state) {
    (void)state;
    checkpoint file;
    json_t *cases = cases_open(OPERATORS "attention.safetensors", &file), *options;
    mmt_error error;
    EACH_TIER (tier) {
        if (tier->format != FORMAT_F32)
            continue;
        mmt_session *one = session_on(tier->backend, 1), *three = session_on(tier->backend, 3);
        const char *name;
        json_object_foreach(cases, name, options) {
            const mmt_attention_args args = read_args(&file, name, options);
            const case_tensor expected = case_read(&file, name, "out");
            float *out = test_random_floats(expected.count, 1),
                  *again = test_random_floats(expected.count, 1);
            assert_ok(mmt_attention(one, &args, out, expected.count, &error));
            case_check(name, tier->backend, out, expected, 2e-6);
            assert_ok(mmt_attention(three, &args, again, expected.count, &error));
            assert_memory_equal(out, again, expected.count * sizeof(float));
        }
        mmt_session_free(one);
        mmt_session_free(three);
    }
    json_decref(cases);
    checkpoint_close(&file);
}

enum {
    HEADS = 2,
    QUERIES = 3,
    KEYS = 4,
    DIM = 5,
    RESULTS = HEADS * QUERIES * DIM,
    KEY_FLOATS = HEADS * KEYS * DIM
};

static mmt_attention_args small_args(void) {
    mmt_attention_args args = mmt_attention_defaults();
    args.heads = HEADS;
    args.queries = QUERIES;
    args.keys = KEYS;
    args.key_dim = args.value_dim = DIM;
    args.q = test_random_floats(RESULTS, 1);
    args.k = test_random_floats(KEY_FLOATS, 1);
    args.v = test_random_floats(KEY_FLOATS, 1);
    return args;
}

static void no_keys_give_zeros_and_no_queries_nothing(void **state) {
    (void)state;
    mmt_session *session = test_session(1);
    mmt_error error;
    mmt_attention_args args = small_args();
    args.keys = 0;
    float *out = test_random_floats(RESULTS, 1);
    assert_ok(mmt_attention(session, &args, out, RESULTS, &error));
    assert_memory_equal(out, (float[RESULTS]){0}, RESULTS * sizeof(float));

    args = small_args();
    args.queries = 0;
    assert_ok(mmt_attention(session, &args, NULL, 0, &error));
    mmt_session_free(session);
}

#define assert_refuses(change, status, words)                                                                \
    do {                                                                                                     \
        mmt_attention_args args = small_args();                                                              \
        (change);                                                                                            \
        assert_fails(mmt_attention(session, &args, out, RESULTS, &error), status, words);                    \
    } while (0)

static void refuses_bad_arguments(void **state) {
    (void)state;
    mmt_session *session = test_session(2);
    mmt_error error;
    float out[RESULTS];
    assert_refuses(args.struct_size = 0, MMT_ERROR_ARGUMENT, "struct_size");
    assert_refuses(args.q = NULL, MMT_ERROR_ARGUMENT, "q is NULL");
    assert_refuses(args.k = NULL, MMT_ERROR_ARGUMENT, "k is NULL");
    assert_refuses(args.v = NULL, MMT_ERROR_ARGUMENT, "v is NULL");
    assert_refuses(args.key_dim = 0, MMT_ERROR_ARGUMENT, "key_dim");
    assert_refuses(args.value_dim = 0, MMT_ERROR_ARGUMENT, "value_dim");
    assert_refuses(args.key_dim = SIZE_MAX, MMT_ERROR_LIMIT, "at most");
    assert_refuses(args.scale = -1, MMT_ERROR_ARGUMENT, "scale");
    assert_refuses(args.scale = NAN, MMT_ERROR_ARGUMENT, "scale");
    assert_refuses(args.queries++, MMT_ERROR_ARGUMENT, "room for 30 floats, but 40");
    assert_refuses(args.heads = SIZE_MAX / 2, MMT_ERROR_ARGUMENT, "room for");

    const mmt_attention_args good = small_args();
    assert_fails(mmt_attention(NULL, &good, out, RESULTS, &error), MMT_ERROR_ARGUMENT, "session is NULL");
    assert_fails(mmt_attention(session, NULL, out, RESULTS, &error), MMT_ERROR_ARGUMENT, "args is NULL");
    assert_fails(mmt_attention(session, &good, NULL, RESULTS, &error), MMT_ERROR_ARGUMENT, "room for 0");
    assert_ok(mmt_attention(session, &good, out, RESULTS, &error));
    mmt_session_free(session);
}

static void refuses_values_that_are_not_finite(void **state) {
    (void)state;
    mmt_error error;
    float out[RESULTS];
    EACH_TIER (tier) {
        mmt_session *session = session_on(tier->backend, 1);
        assert_refuses(((float *)args.q)[7] = NAN, MMT_ERROR_INPUT, "not finite");
        assert_refuses(((float *)args.k)[7] = NAN, MMT_ERROR_INPUT, "not finite");
        assert_refuses(((float *)args.v)[7] = INFINITY, MMT_ERROR_INPUT, "not finite");
        mmt_session_free(session);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_pytorch_on_any_threads),
        cmocka_unit_test(no_keys_give_zeros_and_no_queries_nothing),
        cmocka_unit_test(refuses_bad_arguments),
        cmocka_unit_test(refuses_values_that_are_not_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
