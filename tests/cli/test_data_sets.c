/* Manifests as data sets publish them. */
#include "cli/shell.h"

#define BATCH "mmt-embed -m $DATA/models/vilt --batch "
#define QUESTION "How many cats are there?"

static json_t *rows_of(const char *command, const char *content) {
    shell("cp $PICTURE p.png", 0);
    test_write_text("rows", content);
    return json_values(shell(TEXT("%s rows", command), 0).out);
}

static void assert_text(const json_t *rows, size_t index, const char *text) {
    assert_int_equal(setenv("WORDS", text, 1), 0);
    const json_t *alone =
        json_value(shell("mmt-embed -m $DATA/models/vilt -i p.png --text \"$WORDS\" --format json", 0).out);
    assert_true(json_equal(member(rows, index, "vector"), json_object_get(alone, "vector")));
}

static void a_tsv_with_a_stray_quote_has_no_quoting(void **state) {
    (void)state;
    const json_t *rows =
        rows_of(BATCH, "image\ttext\np.png\t\"two\"\np.png\t\"how many\np.png\tcats\np.png\tdogs 42\"\n");
    assert_int_equal(json_array_size(rows), 4);
    assert_text(rows, 0, "\"two\"");
    assert_text(rows, 1, "\"how many");
    assert_text(rows, 3, "dogs 42\"");
    assert_text(rows_of(BATCH, "image\ttext\np.png\t\"how many\n"), 0, "\"how many");
    assert_text(rows_of(BATCH, "image\ttext\np.png\t\"two\ndogs\"\n"), 0, "two dogs");
}

static void other_names_serve_where_ours_are_absent(void **state) {
    (void)state;
    static const char *const manifests[] = {
        "filepath\ttitle\np.png\t" QUESTION "\n",
        "Photos\nimage,Caption\np.png," QUESTION "\n",
        "{\"file_name\": \"p.png\", \"text\": \"" QUESTION "\", \"title\": 7}\n",
        "{\"path\": \"p.png\", \"caption\": \"" QUESTION "\"}\n```\n",
        "image,path,text,title,caption\np.png,x," QUESTION ",y,z\n",
    };
    const json_t *vector = member(expected("models/vilt", "cases"), 0, "vector");
    for (size_t i = 0; i < COUNT_OF(manifests); i++)
        assert_numbers(member(rows_of(BATCH, manifests[i]), 0, "vector"), vector);
    assert_numbers(member(rows_of(BATCH "- <", manifests[2]), 0, "vector"), vector);
    const char *ambiguous = "path,title,caption,text2\np.png,a,b," QUESTION "\n";
    assert_numbers(member(rows_of("mmt-embed -m $DATA/models/vilt --columns text=Text2 --batch", ambiguous),
                          0, "vector"),
                   vector);
    assert_refused(BATCH "rows", 1,
                   "could be the text: path,title,caption,text2. Name the right ones with --columns");
    assert_refused(BATCH "rows --columns text=alt", 1, "no column named alt; it has: path,title");
    assert_refused(BATCH "rows --columns words=alt", 2, "--columns takes");
    assert_numbers(member(rows_of("mmt-embed -m $VIT --batch", ambiguous), 0, "vector"),
                   member(expected("models/vit", "cases"), 0, "vector"));
    assert_numbers(member(rows_of("mmt-embed -m $CLIP --batch", manifests[1]), 0, "vector"),
                   member(expected("models/clip", "cases"), 0, "vector"));
    test_write_text("rows", "image,alt\np.png,a\n");
    assert_refused(BATCH "rows", 1, "it has: image,alt");
}

static void long_ids_and_cut_texts_are_kept(void **state) {
    (void)state;
    shell("cp $PICTURE p.png", 0);
    test_write_text(
        "rows",
        "{\"id\": 18446744073709551615, \"image\": \"p.png\", \"text\": \"cats\"}\n"
        "{\"id\": -9007199254740993, \"x\": NaN, \"image\": \"p.png\", \"text\": \"1234567890123456789\"}\n");
    const char *printed = shell(BATCH "rows", 0).out;
    assert_contains(printed, "{\"id\":18446744073709551615,");
    assert_contains(printed, "{\"id\":-9007199254740993,");
    const json_t *rows = rows_of(
        BATCH, "{\"id\": \"\\ud83d\\ude00 \\\\ud83d \\udc00\\ud83d\", \"image\": \"p.png\", \"text\": \"\"}");
    assert_string_equal(json_string_value(member(rows, 0, "id")),
                        "\xf0\x9f\x98\x80 \\ud83d \xef\xbf\xbd\xef\xbf\xbd");
}

static void what_is_no_file_is_named(void **state) {
    (void)state;
    test_write_text("in/rows.tsv",
                    "image\nhttps://example.invalid/a.png\ndata:image/png;base64,AAAA\nshard.tar/1.jpg\n");
    const char *said = shell("mmt-embed -m $VIT --batch in/rows.tsv", 3).err;
    assert_contains(said, "this is a URL");
    assert_contains(said, "this is a data URI");
    assert_contains(said, "tar shards");
    assert_refused("cp $PICTURE p.png; tar cf shard.tar p.png; mmt-embed -m $VIT --batch shard.tar", 1,
                   "is a tar shard; unpack it");
}

static void texts_that_were_cut_are_counted(void **state) {
    (void)state;
    shell("(echo text; echo cat; yes cat | head -60 | xargs; yes dog | head -49 | xargs) >long.csv", 0);
    assert_contains(shell("mmt-embed -m $DATA/models/bert --batch long.csv --truncate", 0).err,
                    "--truncate cut 2 texts");
    assert_string_equal(shell("mmt-embed -m $DATA/models/bert --text cat --truncate", 0).err, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tsv_with_a_stray_quote_has_no_quoting),
        cmocka_unit_test(other_names_serve_where_ours_are_absent),
        cmocka_unit_test(long_ids_and_cut_texts_are_kept),
        cmocka_unit_test(what_is_no_file_is_named),
        cmocka_unit_test(texts_that_were_cut_are_counted),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
