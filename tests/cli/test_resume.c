/* A stored row is used again only where its key matches, and a good output is never lost. */
#include "shell.h"

#include <signal.h>

#define EMBED "mmt-embed -m $VIT "
#define PICTURES "$DATA/image/"

static void assert_as_fresh(const char *command, const char *path) {
    shell(TEXT("%s -o fresh.%s >/dev/null 2>&1; cmp %s fresh.%s && rm fresh.*", command, path, path, path),
          0);
}

static void only_what_changed_is_computed(void **state) {
    (void)state;
    static const char *const steps[][2] = {
        {"mkdir lib; cp $PICTURE lib/b.png; cp " PICTURES "420.jpg lib/d.jpg", "0 rows kept, 2 computed"},
        {"true", "2 rows kept, 0 computed"},
        {"cp $DATA/models/tall.png lib/a.png", "2 rows kept, 1 computed"},
        {"cp lib/a.png lib/b.png", "2 rows kept, 1 computed"},
        {"rm lib/a.png; ln -s b.png lib/c.png", "2 rows kept, 1 computed"},
        {"ln -sf d.jpg lib/c.png", "2 rows kept, 1 computed"},
        {"rm o.*.keys", "0 rows kept, 3 computed"}, /* as an output of 0.1.0 is */
        {"for f in o.npy o.jsonl o.txt; do tr 0-8\\\\275 1-9\\\\276 <$f >t; cat t >$f; done", " 3 computed"},
    };
    static const char *const jobs[][2] = {{EMBED "--batch lib", "o.npy"},
                                          {EMBED "--batch lib", "o.jsonl"},
                                          {"mmt-predict -m $VIT --batch lib", "o.txt"}};
    for (size_t step = 0; step < COUNT_OF(steps); step++) {
        shell(steps[step][0], 0);
        for (size_t i = 0; i < COUNT_OF(jobs); i++) {
            const char *said = shell(TEXT("%s -o %s --resume", jobs[i][0], jobs[i][1]), 0).err;
            if (step + 1 < COUNT_OF(steps) || i > 0)
                assert_contains(said, steps[step][1]);
            assert_as_fresh(jobs[i][0], jobs[i][1]);
        }
    }
    static const char *const options[] = {"--normalize", "--mean 0.4", "--backend generic", "--backend blas"};
    for (size_t i = 0; i < COUNT_OF(options) - !HAS_LIBRARIES; i++)
        assert_contains(shell(TEXT(EMBED "--batch lib -o o.npy --resume %s", options[i]), 0).err,
                        "0 rows kept");
}

static void a_job_that_mostly_fails_spares_the_earlier_output(void **state) {
    (void)state;
    test_write_text("m.csv", "image\ndisk/1.png\ndisk/2.png\nhere.png\n");
    shell("cp $PICTURE here.png; " EMBED "--batch m.csv -o v.npy",
          3); /* a first run is written in any case */
    shell("mkdir disk; cp $PICTURE disk/1.png; cp $PICTURE disk/2.png", 0);
    assert_contains(shell(EMBED "--batch m.csv -o v.npy --resume", 0).err, "1 rows kept, 2 computed");
    shell("cat v.npy v.npy.jsonl >good; mv disk unmounted", 0);
    assert_contains(shell(EMBED "--batch m.csv -o v.npy", 1).err,
                    "2 of 3 items failed, so v.npy was left as it is");
    assert_contains(shell("true | " EMBED "--batch - -o v.npy", 1).err, "there were no items");
    shell("cat v.npy v.npy.jsonl | cmp - good && test -f v.npy.partial && mv unmounted disk", 0);
    assert_contains(shell(EMBED "--batch m.csv -o v.npy --resume", 0).err, "3 rows kept, 0 computed");
    shell("for run in 1 2; do " EMBED "--batch m.csv --shard 0/9 -o empty.npy || exit; done", 0);
}

static void partial_files_of_an_earlier_release_are_not_mixed_in(void **state) {
    (void)state;
    shell("mkdir one; cp $PICTURE one; seq 999 >p.npy.partial; printf 'libmmt 0.1.0%300s' "
          ">p.npy.journal.partial",
          0);
    assert_contains(shell(EMBED "--batch one -o p.npy --resume", 0).err, "no rows that this version can use");
    assert_as_fresh(EMBED "--batch one", "p.npy");
}

static void a_replaced_output_keeps_its_permissions(void **state) {
    (void)state;
    shell("mkdir two; cp $PICTURE two; touch s.npy; echo >s.npy.partial; chmod 660 s.npy; chmod 666 "
          "s.npy.partial",
          0);
    const char *modes = shell("umask 022; " EMBED "--batch two -o s.npy; stat -c %a s.npy*", 0).out;
    assert_string_equal(modes, "660\n660\n660\n");
}

/* ---- Edits between kills ---- */

enum { ROWS = 400, FILES = 12, ROUNDS = 40 };

typedef struct row {
    uint32_t picture, first_id;
} row;

/* All have one size in bytes, so only their times tell them apart. */
static void write_picture(uint32_t number) {
    const byte_span file = test_read(DATA_DIR "/image/mode-rgb.bmp");
    for (size_t i = file.size / 2; i < file.size; i++)
        ((uint8_t *)file.data)[i] = (uint8_t)test_random();
    test_write(TEXT("p/%u.bmp", number), file.data, file.size);
}

static row random_row(void) {
    return (row){test_random() % FILES, test_random() % 50};
}

static size_t edit(row *rows, size_t count) {
    const size_t a = test_random() % count, b = test_random() % count;
    const row moved = rows[a];
    switch (test_random() % 6) {
    case 0:
        rows[a] = random_row();
        return count;
    case 1:
        rows[a] = rows[b];
        rows[b] = moved;
        return count;
    case 2:
        rows[a] = random_row();
        rows[count] = moved;
        return count + 1;
    case 3:
        memmove(rows + a, rows + a + 1, (count - a - 1) * sizeof *rows);
        return count - 1;
    case 4:
        unlink(TEXT("p/%u.bmp", test_random() % 3));
        return count;
    default:
        write_picture(test_random() % FILES);
        return count;
    }
}

static void any_edits_and_kills_end_in_the_vectors_of_a_fresh_run(void **state) {
    (void)state;
#define JOB "mmt-embed -m $FUSED --batch rows.csv"
    static row rows[ROWS + 3 * ROUNDS];
    size_t count = ROWS, reused = 0;
    for (uint32_t i = 0; i < ROWS; i++)
        rows[i] = random_row();
    for (uint32_t i = 0; i < FILES; i++)
        write_picture(i);
    for (size_t round = 1; round <= ROUNDS; round++) {
        for (int i = 0; i < 3; i++)
            count = edit(rows, count);
        FILE *file = fopen("rows.csv", "w");
        fputs("image,tokens\n", file);
        for (size_t i = 0; i < count; i++)
            fprintf(file, "p/%u.bmp,%u 7\n", rows[i].picture, rows[i].first_id);
        assert_int_equal(fclose(file), 0);

        const char *job = TEXT(JOB " -o r.npy %s", test_random() % 3 ? "--resume" : "");
        if (round % 4) {
            const pid_t child = shell_start(TEXT("exec %s 2>/dev/null", job));
            usleep(test_random() % 12000);
            kill(child, SIGKILL);
            shell_wait(child);
            continue;
        }
        const char *said = shell(TEXT("%s; test $? = 0 -o $? = 3", job), 0).err;
        reused += strstr(said, " rows kept") && !strstr(said, ": 0 rows kept");
        assert_as_fresh(JOB, "r.npy");
    }
    assert_true(reused >= 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_changed_is_computed),
        cmocka_unit_test(a_job_that_mostly_fails_spares_the_earlier_output),
        cmocka_unit_test(partial_files_of_an_earlier_release_are_not_mixed_in),
        cmocka_unit_test(a_replaced_output_keeps_its_permissions),
        cmocka_unit_test(any_edits_and_kills_end_in_the_vectors_of_a_fresh_run),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
