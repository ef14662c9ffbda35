/* Callers with a small stack, with signals, with little time, or that get cancelled. */
#include "support/tiers.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define FUSED DATA_DIR "/golden/fused.safetensors"

enum { MAX_DIM = 72 };

static mmt_error error;

static const char *nested_config(size_t depth) {
    char *text = arena_zeroed(test_memory(), 2 * depth + 16, 1);
    char *end = (char *)memset(stpcpy(text, "{\"a\":"), '[', depth - 1) + depth - 1;
    stpcpy((char *)memset(end, ']', depth - 1) + depth - 1, "}");
    const byte_span file = test_read(FUSED);
    test_write_text(arena_printf(test_memory(), "%zu/config.json", depth), text);
    return test_write(arena_printf(test_memory(), "%zu/m.pt", depth), file.data, file.size);
}

static void *make_every_kind_of_call(void *statuses) {
    static const char *const pictures[] = {"plain.gif", "progressive.jpg", "mode-rgb.bmp", "blank-4000.webp",
                                           "../golden/picture.png"};
    mmt_status *status = statuses;
    mmt_model *model = NULL;
    mmt_session *session = NULL;
    status[0] = mmt_model_load(nested_config(2047), NULL, &model, NULL);
    status[1] = mmt_model_load(DATA_DIR "/training.pt", NULL, &model, NULL);
    status[2] = mmt_model_load(nested_config(128), NULL, &model, NULL);
    status[3] =
        mmt_session_create(&(mmt_session_options){sizeof(mmt_session_options), .threads = 1}, &session, NULL);
    for (size_t i = 0; i < COUNT_OF(pictures) && !status[3]; i++) {
        const mmt_input input = {
            mmt_image_file(arena_printf(test_memory(), DATA_DIR "/image/%s", pictures[i])),
            mmt_text_token_bytes("[[1]]", 5)};
        status[3] = mmt_embed(session, model, &input, 1, (float[MAX_DIM]){0}, MAX_DIM, NULL);
    }
    mmt_session_free(session);
    mmt_model_free(model);
    return NULL;
}

static void every_call_fits_in_a_small_stack(void **state) {
    (void)state;
    extern void __sanitizer_print_stack_trace(void) __attribute__((weak)); /* NOLINT: the runtime's name */
    pthread_attr_t small;
    pthread_t thread;
    mmt_status status[4];
    pthread_attr_init(&small);
    assert_int_equal(
        pthread_attr_setstacksize(&small, (size_t)(__sanitizer_print_stack_trace ? 1024 : 128) << 10), 0);
    assert_int_equal(pthread_create(&thread, &small, make_every_kind_of_call, status), 0);
    pthread_join(thread, NULL);
    assert_memory_equal(status, ((mmt_status[]){MMT_ERROR_LIMIT, MMT_ERROR_SETTING, MMT_OK, MMT_OK}),
                        sizeof status);
}

static void *work_while_cancelled(void *finished) {
    const mmt_input input = {mmt_image_file(DATA_DIR "/golden/picture.png"), mmt_text_ids(NULL, 0)};
    mmt_model *model = NULL;
    mmt_session *session = NULL;
    pthread_cancel(pthread_self());
    const bool failed = mmt_model_load(FUSED, NULL, &model, NULL) ||
                        mmt_session_create(&(mmt_session_options){sizeof(mmt_session_options), .threads = 3},
                                           &session, NULL) ||
                        mmt_embed(session, model, (mmt_input[]){input, input, input}, 3,
                                  (float[3 * MAX_DIM]){0}, 3 * MAX_DIM, NULL);
    mmt_session_free(session);
    mmt_model_free(model);
    *(bool *)finished = !failed;
    pthread_testcancel();
    return NULL;
}

static void cancellation_waits_for_the_end_of_a_call(void **state) {
    (void)state;
    pthread_t thread;
    bool finished = false;
    void *result = NULL;
    assert_int_equal(pthread_create(&thread, NULL, work_while_cancelled, &finished), 0);
    pthread_join(thread, &result);
    assert_true(finished && result == PTHREAD_CANCELED); // NOLINT(performance-no-int-to-ptr)
}

static const char *pipe_path;
static atomic_int signals;

/* The writer comes only after the reader's open has been interrupted a few times. */
static void on_alarm(int number) {
    (void)number;
    static int writer = -1;
    if (++signals == 5)
        writer = open(pipe_path, O_RDWR);
    if (signals == 10 && write(writer, "3 4", 3) == 3)
        close(writer);
}

static void reading_goes_on_after_a_signal(void **state) {
    (void)state;
    assert_int_equal(mkfifo(pipe_path = test_path("ids"), 0600), 0);
    mmt_model *model = test_model(DATA_DIR "/golden/classifier.safetensors", NULL, NULL);
    mmt_session *session = test_session(1);
    const mmt_layout *layout = NULL;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    const mmt_status status = mmt_input_layout(
        session, model, &(mmt_input){.text = mmt_text_token_file(pipe_path)}, &layout, &error);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_ok(status);
    assert_int_equal(layout->id_count, 2);
    mmt_session_free(session);
    mmt_model_free(model);
}

static void a_batch_stops_at_the_sessions_time_limit(void **state) {
    (void)state;
    mmt_model *model = test_model(NULL, NULL, SMALL_MODEL);
    mmt_session *session = NULL;
    assert_ok(mmt_session_create(&(mmt_session_options){sizeof(mmt_session_options), 1, NULL, 1e-12},
                                 &session, &error));
    const mmt_input input = test_input(model, 4), inputs[] = {input, input};
    mmt_error errors[2];
    assert_int_equal(mmt_embed(session, model, inputs, 2, (float[2 * MAX_DIM]){0}, 2 * MAX_DIM, errors),
                     MMT_ERROR_TIMEOUT);
    assert_true(errors[0].status == MMT_OK && errors[1].status == MMT_ERROR_TIMEOUT);
    mmt_session_free(session);
    mmt_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_goes_on_after_a_signal),
        cmocka_unit_test(every_call_fits_in_a_small_stack),
        cmocka_unit_test(cancellation_waits_for_the_end_of_a_call),
        cmocka_unit_test(a_batch_stops_at_the_sessions_time_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
