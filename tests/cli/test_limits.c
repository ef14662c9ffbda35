/* Huge files, and tiny ones that claim to be, in a process with little memory and time. */
#include "shell.h"

#include <sys/resource.h>

#define ON_PICTURE "mmt-embed --threads 1 -m $VIT -i "
#define ON_TOKENS "mmt-embed --threads 1 -m $TEXTS -t "
#define ON_MODEL "mmt-inspect --threads 1 -m "

/* Sanitizers reserve terabytes of addresses, so there only the time is capped. */
static const char *capped(const char *line) {
    extern void __sanitizer_print_stack_trace(void) __attribute__((weak)); /* NOLINT: the runtime's name */
    return TEXT("ulimit -t 20; %s %s", __sanitizer_print_stack_trace ? "" : "ulimit -v 150000;", line);
}

/* `head`, then `count` copies of `piece`, then `tail`. */
static void write_repeated(const char *name, byte_span head, byte_span piece, size_t count, byte_span tail) {
    FILE *file = fopen(name, "wb");
    fwrite(head.data, 1, head.size, file);
    while (count--)
        fwrite(piece.data, 1, piece.size, file);
    fwrite(tail.data, 1, tail.size, file);
    assert_int_equal(fclose(file), 0);
}

static void huge_files_are_refused_unread(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {ON_PICTURE "huge", "limit of 1073741824 bytes"},
        {ON_TOKENS "huge", "limit of 16777216 bytes"},
        {ON_TOKENS "/dev/zero", "limit of 16777216 bytes"},
        {ON_MODEL "$TEXTS --vocabulary huge", "limit of 67108864 bytes"},
        {"mkdir m; cp $FUSED m/model.safetensors; ln huge m/config.json; " ON_MODEL "m", "limit of 67108864"},
        {"mmt-embed --threads 1 -m $TEXTS --batch huge.jsonl", "line is longer than the limit"},
        {"printf '\\0\\0\\0\\100\\0\\0\\0\\0{' 1<>huge; " ON_MODEL "huge", "header has 1073741824 bytes"},
    };
    shell("truncate -s 2G huge && ln huge huge.jsonl", 0); /* sparse */
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(capped(cases[i][0]), 1, cases[i][1]);
}

/* Each picture says that it is 16,000 pixels square, which is within the limits and takes a gigabyte. */
static void a_claim_takes_no_memory(void **state) {
    (void)state;
    static const struct {
        const char *name, *landmark; /* two bytes */
        size_t offset, size;
        const char *sides;
    } pictures[] = {{"progressive.jpg", "\xff\xc2", 5, 4, "\x3e\x80\x3e\x80"},
                    {"plain.gif", ",\0", 5, 4, "\x80\x3e\x80\x3e"},
                    {"mode-rgb.bmp", "BM", 18, 6, "\x80\x3e\0\0\x80\x3e"}};
    for (size_t i = 0; i < COUNT_OF(pictures); i++) {
        const byte_span file = test_read(TEXT(DATA_DIR "/image/%s", pictures[i].name));
        uint8_t *at = memmem(file.data, file.size, pictures[i].landmark, 2);
        assert_non_null(at);
        memcpy(at + pictures[i].offset, pictures[i].sides, pictures[i].size);
        test_write("claim", file.data, file.size);
        assert_refused(capped(ON_PICTURE "claim"), 1, "cut short");
    }
    assert_refused(capped(ON_MODEL "$DATA/weights/refused/expanded.pt"), 1, "claim more than the limit");
    test_write_text("sparse.json", "{\"a\": 4000000000}");
    assert_refused(capped(ON_MODEL "$TEXTS --vocabulary sparse.json"), 1, "4000000001 entries");
}

static void the_token_limit_comes_before_the_memory(void **state) {
    (void)state;
    assert_refused(capped("mmt-inspect --random 1 --image-size 16000"), 1,
                   "more than the limit of 262144 tokens");
    assert_refused(capped("mmt-embed --threads 1 -m $VILT --resize 9000 -i $PICTURE --text a"), 1,
                   "limit of 262144 tokens");
}

/* Each blank picture is a few bytes, and decodes to 64 MB. */
static void lack_of_memory_is_never_an_items_fault(void **state) {
    (void)state;
#define LARGE "MALLOC_ARENA_MAX=1 mmt-embed -m $VIT --batch large -o large.npy --threads "
    if (!strstr(capped(""), "-v"))
        skip();
    shell("mkdir large; cp $PICTURE large/0.png; "
          "seq 16 | xargs -I N cp $DATA/image/blank-4000.webp large/N.webp",
          0);
    const outcome stopped = shell("ulimit -v 60000; " LARGE "1", 1);
    assert_contains(stopped.err, "item 1.webp: large/1.webp: out of memory, even alone");
    assert_contains(shell("ulimit -s 256; ulimit -v 400000; " LARGE "16", 0).err, "1 rows kept, 16 computed");

    struct rusage usage;
    shell(LARGE "16", 0);
    getrusage(RUSAGE_CHILDREN, &usage);
    assert_true(usage.ru_maxrss < 700 << 10); /* KiB; all at once would take 1,000 MiB or more */
}

static void metrics_take_memory_by_the_item(void **state) {
    (void)state;
    shell("(echo image,tokens,label; seq 0 5999 | sed \"s|.*|$PICTURE,1,&|\") >classes.csv", 0);
    const char *table =
        shell(capped("mmt-predict --random 1 --dim 8 --depth 1 --image-size 16 --classes 21843 --head head "
                     "--threads 1 --batch classes.csv --format text -o labels.txt"),
              0)
            .out;
    assert_contains(table, " of 6000)");
}

static void deep_nesting_is_refused(void **state) {
    (void)state;
    write_repeated("deep", span_of(""), span_of("["), 1000000, span_of(""));
    assert_refused(capped(ON_TOKENS "deep"), 1, "nest deeper than the limit");
    assert_refused(capped("mkdir d; cp $FUSED d/model.safetensors; cp deep d/config.json; " ON_MODEL "d"), 1,
                   "depth");
}

/* Were any of these quadratic, it would take many minutes. */
static void long_runs_take_linear_time(void **state) {
    (void)state;
    const byte_span jpeg = test_read(DATA_DIR "/image/exif-6.jpg");
    write_repeated("segments.jpg", (byte_span){jpeg.data, 2}, (byte_span){(const uint8_t *)"\xff\xe1\0\2", 4},
                   1000000, span_from(jpeg, 2));
    assert_string_equal(shell(capped(ON_PICTURE "segments.jpg"), 0).out,
                        shell(ON_PICTURE "$DATA/image/exif-6.jpg", 0).out);

    const byte_span accents = span_of("\xcc\x81\xcc\x96"); /* above, then below: not their normal order */
    write_repeated("label.csv", span_of("tokens,label\n7,a"), accents, 400000, span_of("\n"));
    shell(capped("mmt-predict --threads 1 -m $TEXTS --labels a,b,c --batch label.csv"), 3);
    write_repeated("text.csv", span_of("text\na"), accents, 100000, span_of("\n"));
    shell(capped("mmt-embed --threads 1 -m $CLIP --truncate --batch text.csv"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(huge_files_are_refused_unread),
        cmocka_unit_test(a_claim_takes_no_memory),
        cmocka_unit_test(the_token_limit_comes_before_the_memory),
        cmocka_unit_test(lack_of_memory_is_never_an_items_fault),
        cmocka_unit_test(metrics_take_memory_by_the_item),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(long_runs_take_linear_time),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
