/* The library as a guest in a process: what it loads, idle threads, fork, and an overwritten checkpoint. */
#include "support/tiers.h"

#include <dirent.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DIM = 72 };

static mmt_error error;

/* This must run first. */
static void openblas_is_loaded_only_when_chosen(void **state) {
    (void)state;
    mmt_session_free(test_session(1)); /* on any CPU */
    assert_null(dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_NOLOAD));
    mmt_model *model = test_model(NULL, NULL, SMALL_MODEL);
    if (strcmp(mmt_model_info(model)->backend, "blas") != 0)
        assert_null(dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_NOLOAD));
    mmt_model_free(model);
}

static size_t threads_awake(void) {
    size_t awake = 0;
    DIR *folder = opendir("/proc/self/task");
    assert_non_null(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.') {
            const byte_span status =
                test_read(arena_printf(test_memory(), "/proc/self/task/%s/stat", entry->d_name));
            awake += strstr((const char *)status.data, ") S") == NULL;
        }
    closedir(folder);
    return awake;
}

static void wait_for_sleep(void) {
    for (int wait = 0; wait < 1000 && threads_awake() > 1; wait++)
        usleep(10000);
}

/* And this before OpenBLAS has started threads of its own. */
static void idle_workers_sleep(void **state) {
    (void)state;
    mmt_model *model = test_model(NULL, &(kernel_table){.name = "generic"}, SMALL_MODEL);
    mmt_session *session = test_session(4);
    const mmt_input input = test_input(model, 4);
    float out[DIM];
    assert_ok(mmt_embed(session, model, &input, 1, out, DIM, &error));
    wait_for_sleep();
    for (int look = 0; look < 20; look++)
        assert_int_equal(threads_awake(), 1);
    mmt_session_free(session);
    mmt_model_free(model);
}

static void both_sides_of_a_fork_go_on(void **state) {
    (void)state;
    EACH_TIER (tier) {
        mmt_model *model = test_model(NULL, tier, SMALL_MODEL);
        mmt_session *session = test_session(3), *unused = test_session(2);
        /* A thread that is starting holds a lock of ASan's, which a fork would leave shut. */
        wait_for_sleep();
        const mmt_input input = test_input(model, 4);
        float before[DIM], after[DIM];
        assert_ok(mmt_embed(session, model, &input, 1, before, DIM, &error));
        const pid_t child = fork();
        bool same = mmt_embed(session, model, &input, 1, after, DIM, NULL) == MMT_OK;
        for (size_t i = 0; i < DIM; i++)
            same = same && before[i] == after[i];
        mmt_session_free(unused);
        mmt_session_free(session);
        mmt_model_free(model);
        if (child == 0)
            _exit(!same);
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
        assert_true(same);
    }
}

static void a_loaded_model_outlives_its_file(void **state) {
    (void)state;
    const byte_span file = test_read(DATA_DIR "/golden/fused.safetensors");
    mmt_model *model = test_model(test_write("a model ü名.bin", file.data, file.size), NULL, NULL);
    mmt_session *session = test_session(1);
    const mmt_input input = test_input(model, 4);
    float before[DIM] = {0}, after[DIM] = {0};
    assert_ok(mmt_embed(session, model, &input, 1, before, DIM, &error));
    test_write_text("a model ü名.bin", "the next epoch");
    assert_ok(mmt_embed(session, model, &input, 1, after, DIM, &error));
    assert_memory_equal(before, after, sizeof before);
    mmt_session_free(session);
    mmt_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(openblas_is_loaded_only_when_chosen),
        cmocka_unit_test(idle_workers_sleep),
        cmocka_unit_test(both_sides_of_a_fork_go_on),
        cmocka_unit_test(a_loaded_model_outlives_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
