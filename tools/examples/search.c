/* Finds the pictures that best match a sentence, with a model that has two towers. The pictures' vectors come
 * from a batch, so only the sentence is embedded here.
 *
 *     mmt-embed -m MODEL --batch photos -o photos.npy
 *     example-search MODEL photos.npy "a dog in the snow"
 */
#include <mmt/mmt.h>

#include <stdio.h>
#include <stdlib.h>

enum { SHOWN = 5, NPY_HEADER = 128, LONGEST_ID = 4096 };

typedef struct match {
    float cosine;
    char id[LONGEST_ID];
} match;

/* Keeps `best` in order. A row's line starts {"id":..., and the id is shown as it is spelled there. */
static void consider(match *best, size_t *count, float cosine, const char *line) {
    const char *id = line + strlen("{\"id\":"), *end = strstr(line, ",\"status\":\"ok\"");
    if (!end || (*count == SHOWN && cosine <= best[SHOWN - 1].cosine))
        return;
    size_t place = *count < SHOWN ? (*count)++ : SHOWN - 1;
    for (; place > 0 && cosine > best[place - 1].cosine; place--)
        best[place] = best[place - 1];
    const int quoted = *id == '"';
    best[place].cosine = cosine;
    snprintf(best[place].id, LONGEST_ID, "%.*s", (int)(end - id) - 2 * quoted, id + quoted);
}

/* `query` has length 1. `row` has room for as many values. */
static bool rank(FILE *vectors, FILE *lines, const float *query, float *row, size_t dim) {
    static match best[SHOWN];
    char header[NPY_HEADER + 1] = "", width[32], line[4 * LONGEST_ID];
    size_t count = 0;
    snprintf(width, sizeof width, ",%zu,)", dim);
    if (fread(header, NPY_HEADER, 1, vectors) != 1 || !strstr(header + 10, width))
        return false;
    while (fread(row, sizeof *row, dim, vectors) == dim && fgets(line, sizeof line, lines)) {
        for (int rest = strchr(line, '\n') ? '\n' : 0; rest != '\n' && rest != EOF;)
            rest = getc(lines);
        float cosine = 0;
        mmt_normalize(row, 1, dim);
        for (size_t i = 0; i < dim; i++)
            cosine += row[i] * query[i];
        consider(best, &count, cosine, line);
    }
    for (size_t i = 0; i < count; i++)
        printf("%.4f\t%s\n", (double)best[i].cosine, best[i].id);
    return count > 0;
}

static bool search(mmt_session *session, const mmt_model *model, const char *path, const char *sentence) {
    const size_t dim = mmt_model_info(model)->dim;
    char beside[LONGEST_ID];
    snprintf(beside, sizeof beside, "%s.jsonl", path);
    FILE *vectors = fopen(path, "rb"), *lines = fopen(beside, "r");
    float *query = calloc(2 * dim, sizeof *query);
    mmt_error error = {MMT_OK, "out of memory"};
    bool done = false;
    if (!query ||
        mmt_embed(session, model, &(mmt_input){.text = mmt_text_string(sentence)}, 1, query, dim, &error)) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        mmt_normalize(query, 1, dim);
        done = vectors && lines && rank(vectors, lines, query, query + dim, dim);
        if (!done)
            fprintf(stderr, "%s: expected this model's vectors from mmt-embed --batch, with their .jsonl\n",
                    path);
    }
    free(query);
    if (vectors)
        fclose(vectors);
    if (lines)
        fclose(lines);
    return done;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: %s MODEL VECTORS.npy SENTENCE\n", argv[0]);
        return 2;
    }
    mmt_load_options options = mmt_load_defaults();
    options.towers = MMT_TOWERS_TEXT;
    mmt_model *model = NULL;
    mmt_session *session = NULL;
    mmt_error error;
    bool done = false;
    if (mmt_model_load(argv[1], &options, &model, &error) || mmt_session_create(NULL, &session, &error))
        fprintf(stderr, "%s\n", error.message);
    else
        done = search(session, model, argv[2], argv[3]);
    mmt_session_free(session);
    mmt_model_free(model);
    return done ? 0 : 1;
}
