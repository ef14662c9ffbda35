/* Arenas, messages, the CPU quota and the thread pool. */
#include "base/cpu.h"
#include "base/pool.h"
#include "support/support.h"

#include <stdatomic.h>
#include <unistd.h>

static void an_arena_keeps_its_peak_in_one_block(void **state) {
    (void)state;
    arena memory = {0};
    assert_null(arena_alloc(&memory, SIZE_MAX / 2, 3));
    const arena_chunk *block = NULL;
    for (int round = 0; round < 2; round++) {
        for (size_t size = 1; size < 3 << 20; size = size * 3 + 1) {
            char *bytes = arena_zeroed(&memory, size, 1);
            assert_int_equal((uintptr_t)bytes % (size >= 64 ? 64 : 16), 0);
            assert_int_equal(bytes[size - 1], 0);
            memset(bytes, 1, size);
        }
        assert_true(round == 0 || memory.chunks == block);
        arena_reset(&memory, 0);
        block = memory.chunks;
    }
    arena_free(&memory);
}

static void messages_are_one_safe_line(void **state) {
    (void)state;
    mmt_error error;
    assert_fails(FAIL(&error, MMT_ERROR_INPUT, "%s", "a\nb\x1b[0m \xff é \xc2\x9b"), MMT_ERROR_INPUT,
                 "a?b?[0m ? é ??");
    const char *path = arena_printf(test_memory(), "%0900d.png", 7);
    assert_fails(error_at(&error, FAIL(&error, MMT_ERROR_FILE, "cause"), path), MMT_ERROR_FILE,
                 "007.png: cause");
}

static void the_tightest_cgroup_quota_counts(void **state) {
    (void)state;
    const char *root = test_path("cgroup");
    test_write_text("cgroup/cpu.max", "max 100000\n");
    test_write_text("cgroup/a/cpu.max", "250000 100000\n");
    test_write_text("cgroup/a/b/cpu.max", "800000 100000\n");
    test_write_text("cgroup/cpu/old/cpu.cfs_quota_us", "50000\n");
    test_write_text("cgroup/cpu/old/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cpu_quota(test_write_text("own", "0::/a/b\n"), root), 3);
    assert_int_equal(cpu_quota(test_write_text("own", "5:cpuset:/a\n4:cpu,cpuacct:/old\n"), root), 1);
    assert_true(cpu_quota(test_write_text("own", "0::/\n"), root) == SIZE_MAX);
    assert_true(cpu_quota(test_path("absent"), root) == SIZE_MAX);
}

typedef struct tally {
    int runs[50];
    atomic_int busy[7], clashes;
} tally;

static void count_task(void *context, size_t index, size_t thread) {
    tally *all = context;
    all->clashes += all->busy[thread]++;
    if (++all->runs[index] % 500 == 0)
        usleep(1000); /* long enough for the other threads to fall asleep */
    all->busy[thread]--;
}

static void a_pool_runs_each_task_once(void **state) {
    (void)state;
    mmt_error error;
    pool *workers = NULL;
    static tally all;
    assert_ok(pool_create(COUNT_OF(all.busy), &workers, &error));
    for (size_t job = 0; job < 5000; job++)
        pool_run(workers, 1 + job % 50, count_task, &all);
    for (size_t index = 0; index < 50; index++)
        assert_int_equal(all.runs[index], 100 * (50 - index));
    assert_int_equal(all.clashes, 0);
    pool_free(workers);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_arena_keeps_its_peak_in_one_block),
        cmocka_unit_test(messages_are_one_safe_line),
        cmocka_unit_test(the_tightest_cgroup_quota_counts),
        cmocka_unit_test(a_pool_runs_each_task_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
