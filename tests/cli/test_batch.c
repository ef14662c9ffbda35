/* Long jobs: stopping and resuming, shards, pipes, and failures to write. */
#include "shell.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

enum { ITEMS = 6000, KILLS = 20 };

#define EMBED "mmt-embed -m $TEXTS --batch items.csv "
#define PREDICT "mmt-predict -m $TEXTS --labels a,b,c --batch items.csv "

/* Item 5 is bad, so every whole run ends with status 3. */
static int set_up(void **state) {
    FILE *file = fopen(test_path("items.csv"), "w");
    fputs("tokens,label\n", file);
    for (size_t i = 0; i < ITEMS; i++)
        fprintf(file, "%u %u 7,%u\n", i == 5 ? 99 : test_random() % 40, test_random() % 40,
                test_random() % 3);
    if (fclose(file) || enter_scratch(state))
        return 1;
    shell(EMBED "-o plain.npy; " PREDICT "-o plain.jsonl >plain.metrics", 3);
    return 0;
}

static size_t size_of(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 ? (size_t)about.st_size : 0;
}

/* Each kill comes a random moment after the output has passed a mark, so they fall all along the job. */
static void kill_and_resume(const char *command, const char *path, size_t whole_size) {
    const char *partial = TEXT("%s.partial", path);
    test_write_text(path, "earlier");
    size_t kills = 0;
    for (int status; kills < KILLS; kills++) {
        const pid_t job =
            shell_start(TEXT("exec %s -o %s %s >/dev/null 2>&1", command, path, kills % 3 ? "--resume" : ""));
        pid_t ended = 0;
        while (size_of(partial) < whole_size * kills / (2 * KILLS) &&
               !(ended = waitpid(job, &status, WNOHANG)))
            usleep(50);
        if (!ended) {
            usleep(test_random() % 300);
            kill(job, kills % 4 ? SIGKILL : SIGTERM);
            shell_wait(job);
        }
        if (size_of(path) == whole_size) /* on a crowded machine, the job may get there first */
            test_write_text(path, "earlier");
        assert_string_equal(text_of(path), "earlier");
    }
    shell(TEXT("%s -o %s --resume >resumed.metrics", command, path), 3);
    assert_string_equal(shell("ls | grep -c partial", 1).out, "0\n");
}

static void killed_jobs_resume_to_the_same_bytes(void **state) {
    (void)state;
    kill_and_resume(EMBED, "k.npy", size_of("plain.npy"));
    shell("cmp k.npy plain.npy && cmp k.npy.jsonl plain.npy.jsonl", 0);
    kill_and_resume(PREDICT, "k.jsonl", size_of("plain.jsonl"));
    shell("cmp k.jsonl plain.jsonl && cmp resumed.metrics plain.metrics", 0);
}

static void a_full_disk_loses_nothing(void **state) {
    (void)state;
    test_write_text("f.npy", "earlier");
    assert_contains(shell("ulimit -f 400; " EMBED "-o f.npy --threads 1", 1).err, "File too large");
    assert_string_equal(text_of("f.npy"), "earlier");

    /* Another job says what it found, and leaves it while it is unfinished itself. */
    assert_contains(shell("ulimit -f 500; " EMBED "-o f.npy --normalize", 1).err,
                    "rows from a job with another model, options");

    /* As after a power cut: the journal has bytes that never reached the disk. 1000 rows are before them. */
    shell("dd if=/dev/zero of=f.npy.journal.partial bs=136 seek=1000 count=1 conv=notrunc", 0);
    const char *said = strstr(shell(EMBED "-o f.npy --threads 3", 3).err, "\nmmt-embed: ");
    assert_in_range(strtoul(said + strlen("\nmmt-embed: "), NULL, 10), 1000,
                    3000); /* kept; some items repeat */
    shell("cmp f.npy plain.npy && cmp f.npy.jsonl plain.npy.jsonl && cmp f.npy.keys plain.npy.keys", 0);
}

static void shards_join_to_the_same_bytes(void **state) {
    (void)state;
    shell("for k in 0 1 2 3 4 5 6; do " EMBED "--shard $k/7 -o s$k.npy; done", 0);
    shell("tail -qc +129 s?.npy >joined && tail -c +129 plain.npy | cmp - joined", 0);
    shell("cat s?.npy.jsonl | cmp - plain.npy.jsonl", 0);
    read_npy("s0.npy", "857x24");
    shell("head -3 items.csv >two.csv; mmt-embed -m $TEXTS --batch two.csv --shard 0/3 -o none.npy", 0);
    read_npy("none.npy", "0x24");
    assert_refused(EMBED "--shard 7/7", 2, "K from 0");
}

static void two_jobs_do_not_share_an_output(void **state) {
    (void)state;
    const int held = open(test_write_text("busy.npy.partial", "theirs"), O_RDWR | O_CLOEXEC);
    assert_int_equal(flock(held, LOCK_EX), 0);
    assert_refused(EMBED "-o busy.npy", 1, "another job is writing it");
    assert_string_equal(text_of("busy.npy.partial"), "theirs");
    close(held);
    unlink("busy.npy.partial");
    assert_refused(EMBED "-o items.csv --format json", 2, "is an input");
    assert_refused("cp items.csv in.npy.jsonl; mmt-embed -m $TEXTS --batch in.npy.jsonl -o in.npy", 2,
                   "is an input");
}

static void a_closed_pipe_is_a_failure(void **state) {
    (void)state;
    const char *said = shell("(" EMBED "; echo status $? >&2) | head -1", 0).err;
    assert_contains(said, "standard output: Broken pipe\nstatus 1");
}

static void a_pipe_is_answered_a_line_at_a_time(void **state) {
    (void)state;
    shell("mkfifo questions answers", 0);
    const pid_t server =
        shell_start("exec mmt-predict -m $TEXTS --labels a,b,c --batch - <questions >answers 2>.err");
    FILE *questions = fopen("questions", "we"), *answers = fopen("answers", "re");
    static const char *const talk[][2] = {
        {"{\"tokens\": [7]}\n", "{\"id\":0,\"label\":\"c\""},
        {"nonsense\r\n\n", "{\"id\":1,\"error\":\"line 2: not a JSON object"},
        {"{\"id\": \"x\", \"tokens\": [5, 9, 0, 9, 33]}\n{\"tok", "{\"id\":\"x\",\"label\":\"a\""},
        {"ens\": [7]}\n", "{\"id\":3,\"label\":\"c\""},
    };
    for (size_t i = 0; i < COUNT_OF(talk); i++) {
        char line[1024];
        fputs(talk[i][0], questions);
        fflush(questions);
        assert_non_null(fgets(line, sizeof line, answers));
        assert_contains(line, talk[i][1]);
    }
    fclose(questions);
    assert_int_equal(shell_wait(server), 3);
    fclose(answers);

    shell("cat items.csv | mmt-embed -m $TEXTS --batch /dev/stdin -o piped.npy; cmp piped.npy plain.npy", 0);
    assert_refused("mmt-embed -m $TEXTS --batch - --shard 0/2", 2, "not a pipe");
    assert_refused("mmt-embed -m $TEXTS --batch - --format npy", 2, "needs -o");
}

static void progress_shows_on_a_terminal_only(void **state) {
    (void)state;
    assert_null(strchr(shell(EMBED "-o quiet.npy", 3).err, '\r'));
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (terminal < 0)
        skip();
    assert_int_equal(grantpt(terminal) || unlockpt(terminal), 0);
    const pid_t job = shell_start(TEXT("exec " EMBED "-o shown.npy 2>%s", ptsname(terminal)));
    const char *screen = "";
    char part[4096];
    for (ssize_t got; (got = read(terminal, part, sizeof part)) > 0;)
        screen = TEXT("%s%.*s", screen, (int)got, part);
    assert_int_equal(shell_wait(job), 3);
    close(terminal);
    assert_contains(screen, "/6000  ");
    assert_contains(screen, " left\033[K");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(killed_jobs_resume_to_the_same_bytes),
        cmocka_unit_test(a_full_disk_loses_nothing),
        cmocka_unit_test(shards_join_to_the_same_bytes),
        cmocka_unit_test(two_jobs_do_not_share_an_output),
        cmocka_unit_test(a_closed_pipe_is_a_failure),
        cmocka_unit_test(a_pipe_is_answered_a_line_at_a_time),
        cmocka_unit_test(progress_shows_on_a_terminal_only),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
