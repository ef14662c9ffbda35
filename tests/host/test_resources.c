/* Memory and threads: each request for one fails in turn, and repeated calls ask for none. */
#include "host/resources.h"
#include "support/tiers.h"

#define MODELS DATA_DIR "/models/"
#define OPERATORS DATA_DIR "/operators/"
#define PICTURE DATA_DIR "/golden/picture.png"

enum { ROOM = 1 << 14, BATCH = 3 };

typedef struct scenario {
    const char *path; /* NULL for a random model */
    const mmt_setting *settings;
    mmt_input input;
    const mmt_nonlocal *block; /* if it is loaded already */
} scenario;

typedef struct outcome {
    float vectors[BATCH * 72], logits[16], states[ROOM], weights[ROOM];
} outcome;

static long failures_survived;

/* A call either works or reports a lack of resources; then it must work on the very same handles. */
#define SURVIVE(call)                                                                                        \
    do {                                                                                                     \
        const mmt_status first = (call);                                                                     \
        if (first != MMT_OK) {                                                                               \
            doomed = 0;                                                                                      \
            check_status(first, first_failure(errors), MMT_ERROR_RESOURCES, "", __FILE__, __LINE__);         \
            assert_int_equal(call, MMT_OK);                                                                  \
        }                                                                                                    \
    } while (0)

static const mmt_error *first_failure(const mmt_error *errors) {
    while (errors->status == MMT_OK)
        errors++;
    return errors;
}

static void play_model(const scenario *s, outcome *out) {
    mmt_error errors[BATCH];
    mmt_load_options options = test_options(NULL, s->settings);
    options.threads = 2;
    const mmt_input inputs[BATCH] = {s->input, s->input, s->input};
    mmt_model *model = NULL;
    mmt_session *session = NULL;
    SURVIVE(s->path ? mmt_model_load(s->path, &options, &model, errors)
                    : mmt_model_random(1, &options, &model, errors));
    SURVIVE(mmt_session_create(&(mmt_session_options){sizeof(mmt_session_options), 3, NULL, 0}, &session,
                               errors));
    if (mmt_model_info(model)->classes)
        SURVIVE(mmt_predict(session, model, inputs, 1, out->logits, COUNT_OF(out->logits), errors));
    SURVIVE(mmt_embed(session, model, inputs, BATCH, out->vectors, COUNT_OF(out->vectors), errors));
    const mmt_layout *layout = NULL;
    SURVIVE(mmt_input_layout(session, model, inputs, &layout, errors));
    if (s->input.image.kind != MMT_IMAGE_NONE)
        SURVIVE(mmt_image_decode(session, model, &inputs->image, &(mmt_image){0}, errors));
    SURVIVE(mmt_token_states(session, model, inputs, out->states, ROOM, errors));
    SURVIVE(mmt_attention_weights(session, model, inputs, -1, false, out->weights, ROOM, errors));
    mmt_session_free(session);
    mmt_model_free(model);
}

/* The scenario's picture stands for the features. */
static void play_block(const scenario *s, outcome *out) {
    mmt_error errors[1];
    const mmt_image *features = &s->input.image;
    const size_t shape[] = {features->channels, features->height, features->width};
    mmt_nonlocal *own = NULL;
    mmt_session *session = NULL;
    if (!s->block)
        SURVIVE(mmt_nonlocal_load(s->path, NULL, &own, errors));
    SURVIVE(mmt_session_create(&(mmt_session_options){sizeof(mmt_session_options), 2, NULL, 0}, &session,
                               errors));
    SURVIVE(
        mmt_nonlocal_run(session, own ? own : s->block, features->data, shape, 3, out->states, ROOM, errors));
    mmt_session_free(session);
    mmt_nonlocal_free(own);
}

static void fail_each_request(void (*play)(const scenario *, outcome *), scenario s) {
    static outcome expected, actual;
    memset(&expected, 0, sizeof expected);
    play(&s, &expected);
    const long before = held;
    for (long turn = 1, asked = turn; turn <= asked; turn++, failures_survived++) {
        memset(&actual, 0, sizeof actual);
        const long start = requests;
        doomed = start + turn;
        play(&s, &actual);
        doomed = 0;
        asked = requests - start;
        assert_true(held == before ||
                    (spare_libraries && held < before)); /* they free what was not counted */
        assert_true(memcmp((char *)&expected, (char *)&actual, sizeof actual) == 0);
    }
}

static void every_request_may_fail(void **state) {
    (void)state;
    const mmt_image png = mmt_image_file(PICTURE), jpeg = mmt_image_file(DATA_DIR "/image/progressive.jpg");
    const mmt_text ids = mmt_text_token_file(test_write_text("ids.txt", "[3, 4, 5]")),
                   words = mmt_text_string("a café?");
    fail_each_request(play_model, (scenario){DATA_DIR "/golden/fused.safetensors",
                                             SETTINGS({"labels", "a,b,c,d,e"}), .input = {jpeg, ids}});
    fail_each_request(play_model, (scenario){NULL,
                                             SETTINGS({"dim", "64"}, {"depth", "1"}, {"image_size", "64"},
                                                      {"vocab_size", "5000"}, {"head", "head"}),
                                             .input = {png, ids}});
    fail_each_request(play_model,
                      (scenario){DATA_DIR "/training.pt", SETTINGS({"heads", "4"}, {"prefix", "ema"}),
                                 .input = {.text = ids}});
    fail_each_request(
        play_model,
        (scenario){MODELS "vit", NULL, .input = {.image = mmt_image_file(DATA_DIR "/image/plain.gif")}});
    fail_each_request(play_model, (scenario){MODELS "vilt-vqa", NULL, .input = {png, words}});
    fail_each_request(
        play_model, (scenario){MODELS "clip", SETTINGS({"labels", "a cat,a dog"}), .input = {.text = words}});
    const char *labels = test_write_text("labels.txt", "a cat\na dog\n");
    fail_each_request(play_model,
                      (scenario){MODELS "siglip", SETTINGS({"labels_file", labels}, {"scoring", "softmax"}),
                                 .input = {.text = words}});
    fail_each_request(play_model,
                      (scenario){MODELS "siglip2", SETTINGS({"labels", "a,b"}), .input = {.image = png}});
    fail_each_request(play_model, (scenario){MODELS "dinov2", NULL, .input = {.image = png}});
    fail_each_request(play_model, (scenario){MODELS "bert-unigram", NULL, .input = {.text = words}});
}

static void play_picture(const scenario *s, outcome *out) {
    mmt_error errors[1];
    mmt_model *model = NULL;
    mmt_session *session = NULL;
    SURVIVE(mmt_model_load(s->path, NULL, &model, errors));
    SURVIVE(mmt_session_create(&(mmt_session_options){sizeof(mmt_session_options), 1, NULL, 0}, &session,
                               errors));
    SURVIVE(mmt_embed(session, model, &s->input, 1, out->vectors, COUNT_OF(out->vectors), errors));
    mmt_session_free(session);
    mmt_model_free(model);
}

/* libtiff and libheif can crash where their own allocations fail. */
static void every_request_for_a_picture_may_fail(void **state) {
    (void)state;
    static const char *const names[] = {"ink.png",    "no-end.png",     "runs-4.bmp", "tiles.tif",
                                        "mode-p.tif", "exif-only.heic", "ink.avif"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const mmt_image image = mmt_image_file(arena_printf(test_memory(), DATA_DIR "/image/%s", names[i]));
        spare_libraries = i >= 3;
        if (spare_libraries &&
            __interceptor_malloc) /* behind our malloc, their thread-local data seems to leak */
            break;
        fail_each_request(play_picture, (scenario){MODELS "vit", NULL, .input = {.image = image}});
    }
    spare_libraries = false;
}

static void every_request_of_a_nonlocal_block_may_fail(void **state) {
    (void)state;
    const float *values = test_random_floats(ROOM, 1);
    fail_each_request(play_block,
                      (scenario){OPERATORS "alone.pt", .input.image = mmt_image_floats(values, 6, 30, 30)});

    /* The other modes lie in a file too large to load once for each of its allocations. */
    static const char *const modes[] = {"embedded_gaussian", "dot_product", "concatenation"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const char *prefix = arena_printf(test_memory(), "%s_2d_pooled", modes[i]);
        const mmt_load_options options =
            test_options(NULL, SETTINGS({"prefix", prefix}, {"mode", modes[i]}, {i ? NULL : "scale", "1"}));
        mmt_nonlocal *block = NULL;
        assert_int_equal(mmt_nonlocal_load(OPERATORS "nonlocal.safetensors", &options, &block, NULL), MMT_OK);
        fail_each_request(play_block,
                          (scenario){.input.image = mmt_image_floats(values, 10, 30, 30), .block = block});
        mmt_nonlocal_free(block);
    }
    print_message("%ld requests failed in turn\n", failures_survived);
}

static void sizes_already_seen_allocate_nothing(void **state) {
    (void)state;
    EACH_TIER (tier) {
        mmt_model *model = test_model(NULL, tier, SMALL_MODEL);
        mmt_session *session = test_session(2);
        const mmt_input inputs[] = {test_input(model, 32), test_input(model, 32), test_input(model, 32),
                                    test_input(model, 0),  test_input(model, 31), test_input(model, 7)};
        float out[BATCH * 72];
        assert_int_equal(mmt_embed(session, model, inputs, BATCH, out, COUNT_OF(out), NULL), MMT_OK);
        const long before = requests;
        for (size_t count = 1; count <= BATCH; count++)
            assert_int_equal(mmt_embed(session, model, inputs + BATCH, count, out, COUNT_OF(out), NULL),
                             MMT_OK);
        if (!tier->serial) /* OpenBLAS may */
            assert_int_equal(requests, before);
        mmt_session_free(session);
        mmt_model_free(model);
    }
}

static void many_calls_leave_memory_flat(void **state) {
    (void)state;
    mmt_model *model = test_model(
        NULL, NULL,
        SETTINGS({"dim", "8"}, {"mlp_dim", "8"}, {"depth", "1"}, {"image_size", "2"}, {"patch_size", "2"}));
    mmt_session *session = test_session(2);
    const byte_span file = test_read(DATA_DIR "/image/1x1.png");
    const mmt_input inputs[] = {{mmt_image_bytes(file.data, file.size), mmt_text_token_bytes("1 2 3", 5)},
                                {mmt_image_bytes(file.data, file.size - 20), mmt_text_token_bytes("1", 1)},
                                test_input(model, 1),
                                test_input(model, 0)};
    long settled = 0;
    for (size_t call = 0; call < 100000; call++) {
        float out[8];
        assert_int_equal(mmt_embed(session, model, &inputs[call % 4], 1, out, 8, NULL) == MMT_OK,
                         call % 4 != 1);
        settled = call == 8 ? held : settled;
    }
    assert_int_equal(held, settled);
    mmt_session_free(session);
    mmt_model_free(model);
}

/* As long as a 224 by 224 picture taken pixel by pixel, in the queries and then in the keys. */
static void attention_needs_no_memory_for_its_length(void **state) {
    (void)state;
    enum { LONG = 224 * 224, SHORT = 100, DIM = 16 };
    const float *values = test_random_floats(LONG * DIM, 1);
    float *out = ARENA_NEW(test_memory(), float, LONG *DIM);
    mmt_session *session = test_session(2);
    const long before = held;
    for (int turn = 0; turn < 2; turn++) {
        const mmt_attention_args args = {sizeof args,         1,           turn ? SHORT : LONG,
                                         turn ? LONG : SHORT, DIM,         DIM,
                                         .q = values,         .k = values, .v = values};
        mmt_error error;
        assert_ok(mmt_attention(session, &args, out, LONG * DIM, &error));
        assert_below((double)(held - before), 3 << 20);
    }
    mmt_session_free(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_request_may_fail),
        cmocka_unit_test(every_request_of_a_nonlocal_block_may_fail),
        cmocka_unit_test(every_request_for_a_picture_may_fail),
        cmocka_unit_test(many_calls_leave_memory_flat),
        cmocka_unit_test(attention_needs_no_memory_for_its_length),
        cmocka_unit_test(sizes_already_seen_allocate_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
