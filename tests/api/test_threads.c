/* Sessions on many threads that share one model. CI also runs this under ThreadSanitizer. */
#include "support/tiers.h"

enum { SESSIONS = 8, DIM = 72, BATCH = 3 };

typedef struct caller {
    thread_start start;
    const mmt_model *model;
    const mmt_input *inputs;
    mmt_session *session;
    float vectors[BATCH][DIM];
    mmt_status status;
} caller;

static void call(thread_start *argument) {
    caller *self = (caller *)argument;
    self->status =
        mmt_embed(self->session, self->model, self->inputs, BATCH, *self->vectors, BATCH * DIM, NULL);
}

static void eight_sessions_share_a_model(void **state) {
    (void)state;
    EACH_TIER (tier) {
        mmt_model *model = test_model(NULL, tier, SMALL_MODEL);
        mmt_input inputs[BATCH] = {test_input(model, 0), test_input(model, 5), test_input(model, 32)};
        inputs[0].image = mmt_image_file(DATA_DIR "/golden/picture.png");
        inputs[1].image = mmt_image_file(DATA_DIR "/image/420.jpg");
        caller first = {{.run = call}, model, inputs, .session = test_session(1)}, callers[SESSIONS];
        call(&first.start);
        for (size_t i = 0; i < SESSIONS; i++) {
            callers[i] = (caller){{.run = call}, model, inputs, .session = test_session(1 + i % 4)};
            assert_true(system_start(&callers[i].start));
        }
        for (size_t i = 0; i < SESSIONS; i++) {
            system_join(&callers[i].start);
            assert_int_equal(callers[i].status, MMT_OK);
            assert_memory_equal(callers[i].vectors, first.vectors, sizeof first.vectors);
            mmt_session_free(callers[i].session);
        }
        mmt_session_free(first.session);
        mmt_model_free(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(eight_sessions_share_a_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
