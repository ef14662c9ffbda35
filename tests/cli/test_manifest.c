/* Manifests as people save them, and what becomes of bad items. */
#include "shell.h"

#include <glob.h>
#include <math.h>

#define BATCH "mmt-embed -m $DATA/models/vilt --batch "

static int set_up(void **state) {
    const byte_span picture = test_read(DATA_DIR "/golden/picture.png");
    test_write("p.png", picture.data, picture.size);
    return enter_scratch(state);
}

static void every_form_gives_the_same_items(void **state) {
    (void)state;
    const char *const ids[] = {"007", "say \"b\"; ok", "é表"};
    const json_t *cases = expected("models/vilt", "cases");
    glob_t files;
    assert_int_equal(glob(DATA_DIR "/cli/manifests/*", 0, NULL, &files), 0);
    for (size_t file = 0; file < files.gl_pathc; file++) {
        const json_t *rows = json_values(shell(TEXT(BATCH "'%s'", files.gl_pathv[file]), 0).out);
        if (json_array_size(rows) != COUNT_OF(ids))
            fail_msg("%s gave %zu rows", files.gl_pathv[file], json_array_size(rows));
        for (size_t i = 0; i < COUNT_OF(ids); i++) {
            assert_string_equal(json_string_value(member(rows, i, "id")), ids[i]);
            assert_numbers(member(rows, i, "vector"), member(cases, i, "vector"));
        }
    }
    globfree(&files);
}

static void one_column_has_no_separator(void **state) {
    (void)state;
    const json_t *cases = expected("models/clip", "cases");
    test_write_text("texts.csv",
                    "text\nTwo dogs, playing in the café's 42 gardens ##!\n\n\"\"\n\"Hi\" she said\n");
    const outcome result = shell("mmt-embed -m $CLIP --batch texts.csv", 0);
    const json_t *rows = json_values(result.out);
    assert_int_equal(json_array_size(rows), 3);
    assert_numbers(member(rows, 0, "vector"), member(cases, 3, "vector"));
    assert_numbers(member(rows, 1, "vector"), member(cases, 4, "vector"));
    assert_contains(result.out,
                    1 + shell("mmt-embed -m $CLIP --text '\"Hi\" she said' --format json", 0).out);
}

static void only_items_get_rows(void **state) {
    (void)state;
    static const char *const forms[] = {
        "text,topic\na cat,pets\ntext,topic\ntext,words\n",
        "text,label\na cat,\nlabel,text\n,text\n",
        "| text | topic |\n|:---|---:|\n| a cat | pets |\n| text | words |\n",
        "Text\n\ntext,label\na cat,\ntext,\n",
    };
    test_write_text("m.jsonl", "{\"text\": \"a cat\"}\n{\"text\": \"text\"}\n");
    const char *clean = shell("mmt-embed -m $CLIP --batch m.jsonl", 0).out;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        test_write_text("m.csv", forms[i]);
        assert_string_equal(shell("mmt-embed -m $CLIP --batch m.csv", 0).out, clean);
    }
}

static void a_model_takes_the_columns_that_it_reads(void **state) {
    (void)state;
    test_write_text("mixed.csv", "image,text\np.png,\n,How many cats are there?\np.png,both\n");
    const json_t *cases = expected("models/clip", "cases");
    const json_t *rows = json_values(shell("mmt-embed -m $CLIP --batch mixed.csv", 0).out);
    assert_numbers(member(rows, 0, "vector"), member(cases, 0, "vector"));
    assert_numbers(member(rows, 1, "vector"), member(cases, 2, "vector"));
    assert_true(
        json_equal(member(rows, 2, "vector"),
                   member(json_values(shell("mmt-embed -m $CLIP -i p.png --text both --format json", 0).out),
                          0, "vector")));
    rows = json_values(shell("mmt-embed -m $VIT --batch mixed.csv", 3).out);
    assert_string_equal(json_string_value(member(rows, 1, "error")), "line 3: no image");
    assert_numbers(member(rows, 2, "vector"), member(expected("models/vit", "cases"), 0, "vector"));
}

static void a_folder_is_its_pictures_in_order(void **state) {
    (void)state;
    shell("mkdir f; cp p.png f/b.PNG; cp $DATA/models/tall.png f/a.1.png; cp p.png f/c.png; touch f/._b.png "
          "f/x.db",
          0);
    test_write_text("f/b.txt", "\xef\xbb\xbfHow many cats are there?\r\n");
    test_write_text("f/a.1.TXT", "Two dogs, playing in the café's 42 gardens ##!");
    const json_t *rows = json_values(shell(BATCH "f", 3).out), *cases = expected("models/vilt", "cases");
    assert_int_equal(json_array_size(rows), 3);
    assert_string_equal(json_string_value(member(rows, 0, "id")), "a.1.png");
    assert_numbers(member(rows, 0, "vector"), member(cases, 1, "vector"));
    assert_numbers(member(rows, 1, "vector"), member(cases, 0, "vector"));
    assert_contains(json_string_value(member(rows, 2, "error")), "f/c.txt");
    rows = json_values(shell("mmt-embed -m $CLIP --batch f/", 0).out);
    assert_numbers(member(rows, 1, "vector"), member(expected("models/clip", "cases"), 0, "vector"));
    assert_refused(BATCH "f -o f/b.txt", 2, "is an input");
    assert_refused("mkdir bare; " BATCH "bare", 1, "has no pictures");
    assert_refused("cp p.png bare; " BATCH "bare", 1, "no .txt captions");
}

static void a_folder_is_searched_to_any_depth(void **state) {
    (void)state;
    shell(
        "mkdir -p t/a/b t/.git t/@eaDir t/a/__MACOSX t/c.jpg elsewhere; for f in t/a/b/1.png t/a/2.MPO "
        "t/bare t/.git/x.png "
        "t/@eaDir/x.png t/a/__MACOSX/x.png t/c.jpg/3.png t/hides.dat elsewhere/4.png; do cp p.png $f; done; "
        "echo words >t/README; ln -s .. t/a/loop; ln -s ../elsewhere t/link; mkfifo t/pipe t/z.png t/a/2.txt",
        0);
    shell("cp p.png $(printf 't/\\351.png'); cp p.png $(printf 't/\\350.png'); cp p.png t/%E9.png", 0);
    const outcome result = shell("timeout 20 mmt-embed -m $VIT --batch t", 3);
    const char *const ids[] = {"%E9.png",    "a/2.MPO", "a/b/1.png", "bare",     "c.jpg/3.png",
                               "link/4.png", "z.png",   "./%E8.png", "./%E9.png"};
    const json_t *rows = json_values(result.out);
    assert_int_equal(json_array_size(rows), COUNT_OF(ids));
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        assert_string_equal(json_string_value(member(rows, i, "id")), ids[i]);
        if (strcmp(ids[i], "z.png") != 0)
            assert_numbers(member(rows, i, "vector"), member(expected("models/vit", "cases"), 0, "vector"));
    }
    assert_contains(result.err, "passed over 3 other files");
    assert_contains(result.err, "z.png: a pipe or a device");
}

static void text_cells_stay_cells_and_text(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"=1+1", "'=1+1"},
                                           {"'=1+1", "''=1+1"},
                                           {" @x", "' @x"},
                                           {"-5", "-5"},
                                           {"+1.5e3", "+1.5e3"},
                                           {"-inf", "'-inf"},
                                           {"a\\tb", "\"a\\u0009b\""},
                                           {"\\\"=x", "\"\\u0022=x\""},
                                           {"a\\\\b'", "a\\b'"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        test_write_text("cell.jsonl", TEXT("{\"id\": \"%s\", \"tokens\": [7]}", cases[i][0]));
        const char *line =
            shell("mmt-predict -m $TEXTS --labels a,b,=c --batch cell.jsonl --format text", 0).out;
        assert_true(starts_with(line, TEXT("%s\t'=c\t0.", cases[i][1])));
    }
}

static void a_bad_item_keeps_its_row(void **state) {
    (void)state;
    test_write_text("bad.csv", "image,text,note\nnone.png,\"two\nlines\",\np.png,a cat, sitting,\n"
                               "p.png,How many cats are there?,\np.png,caf\xe9,\np.png\n");
    const char *said = shell(BATCH "bad.csv -o bad.npy", 3).err;
    assert_contains(said, "bad.csv:2: none.png: No such file");
    assert_contains(said, "bad.csv:4: 4 cells under 3 column names");
    assert_contains(said, "UTF-8");
    assert_contains(said, "bad.csv:7: no text");
    assert_contains(said, "4 of 5 items failed");
    const float *vectors = read_npy("bad.npy", "5x18");
    assert_floats(vectors + 2 * 18, member(expected("models/vilt", "cases"), 0, "vector"));
    const json_t *statuses = json_values(text_of("bad.npy.jsonl"));
    const json_t *model = json_values(shell("mmt-inspect -m $DATA/models/vilt --json", 0).out);
    for (size_t row = 0; row < 5; row++) {
        assert_int_equal(json_integer_value(member(statuses, row, "id")), row);
        assert_string_equal(json_string_value(member(statuses, row, "status")), row == 2 ? "ok" : "error");
        assert_true(json_equal(member(statuses, row, "fingerprint"), member(model, 0, "fingerprint")));
        assert_int_equal(isnan(vectors[row * 18]) && isnan(vectors[row * 18 + 17]), row != 2);
    }
}

static void json_values_are_checked(void **state) {
    (void)state;
    static const char *const lines[][2] = {
        {"{\"id\": 9007199254740993, \"image\": \"p.png\", \"tokens\": \"2 3\"}",
         "{\"id\":9007199254740993,\"vector\""},
        {"{\"id\": 12.0, \"image\": \"p.png\", \"tokens\": [2.0, 3]}", "{\"id\":12,\"vector\""},
        {"{\"id\": \"\\u001b[2J\\n\", \"image\": \"p.png\", \"text\": \"\"}",
         "{\"id\":\"\\u001b[2J\\u000a\",\"vector\""},
        {"{\"id\": 9007199254740993, \"x\": NaN, \"image\": \"p.png\", \"text\": \"\"}",
         "{\"id\":9007199254740993,"},
        {"{\"image\": \"p.png\", \"text\": 5}", "must be a string"},
        {"{\"image\": \"p.png\", \"text\": null}", "no text"},
        {"{\"image\": \"p.png\", \"text\": \"a\", \"Text\": \"b\"}", "given twice"},
        {"{\"image\": \"p.png\", \"text\": \"a\", \"tokens\": [1]}", "both text and tokens"},
        {"{\"image\": \"p.png\\u0000.txt\", \"text\": \"a\"}", "NUL"},
        {"{\"image\": \"p.png\",", "not a JSON object on one line"},
        {"[1]", "not a JSON object"},
    };
    const char *content = "";
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        content = TEXT("%s%s\n", content, lines[i][0]);
    test_write_text("odd.jsonl", content);
    const char *row = shell(BATCH "odd.jsonl", 3).out;
    assert_int_equal(json_array_size(json_values(row)), COUNT_OF(lines));
    for (size_t i = 0; i < COUNT_OF(lines); i++, row += strcspn(row, "\n") + 1)
        assert_contains(TEXT("%.*s", (int)strcspn(row, "\n"), row), lines[i][1]);
}

static void an_unclear_manifest_is_refused_before_any_work(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "has no items"},
        {"image,text\n", "has no items"},
        {"p.png,a cat\n", "no header"},
        {"text,topic\na cat,pets\ntext,label\n", "line 1 or line 3 could be the header"},
        {"text\na cat\nimage, text\n", "line 1 or line 3 could be the header"},
        {"a cat\ntitle\na dog\n", "no header"},
        {"image,alt\np.png,a cat\n", "no column named text or tokens"},
        {"photo,text\np.png,a cat\n", "column named image"},
        {"image,text,Text\np.png,a,b\n", "m.csv:1: two columns are named text"},
        {"image,text\np.png,ok\np.png,\"a cat\np.png,\"a dog\"\n", "m.csv:3: a cell opens with a quote"},
        {"image,text\np.png,\"a cat\n", "m.csv:2: a cell opens with a quote"},
        {"[\n {\"image\": \"p.png\"}\n]", "one JSON array"},
        {"\xff\xfei", "UTF-16"},
        {"PK\3\4", "save it as CSV"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        test_write_text("m.csv", cases[i][0]);
        assert_refused(BATCH "m.csv", 1, cases[i][1]);
    }
    test_write_text("m.csv", "image,text\np.png,a cat\np.png,a dog\n");
    assert_refused("mmt-embed -m $FUSED --batch m.csv", 1, "no vocabulary");
    assert_refused("head -c 17000000 /dev/zero >long.jsonl; " BATCH "long.jsonl", 1,
                   "long.jsonl:1: the line is longer");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_gives_the_same_items),
        cmocka_unit_test(one_column_has_no_separator),
        cmocka_unit_test(only_items_get_rows),
        cmocka_unit_test(a_model_takes_the_columns_that_it_reads),
        cmocka_unit_test(a_folder_is_its_pictures_in_order),
        cmocka_unit_test(a_folder_is_searched_to_any_depth),
        cmocka_unit_test(text_cells_stay_cells_and_text),
        cmocka_unit_test(a_bad_item_keeps_its_row),
        cmocka_unit_test(json_values_are_checked),
        cmocka_unit_test(an_unclear_manifest_is_refused_before_any_work),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
