/* Ranks the pictures in a folder by their cosine to a text, best first, with CLIP.
 *
 *     example-search clip-vit-base-patch32 photos "a dog in the snow"
 */
#include <mmt/mmt.h>

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct match {
    const char *name;
    double cosine;
} match;

static int is_visible(const struct dirent *file) {
    return file->d_name[0] != '.';
}

static int best_first(const void *a, const void *b) {
    const double left = ((const match *)a)->cosine, right = ((const match *)b)->cosine;
    return (left < right) - (left > right);
}

static double dot(const float *a, const float *b, size_t dim) {
    double sum = 0;
    for (size_t i = 0; i < dim; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

/* The files, then the query, go through the model as one batch. A file that is no picture is left out. */
static bool rank(mmt_session *session, const mmt_model *model, struct dirent **files, size_t count,
                 const char *query) {
    const size_t dim = mmt_model_info(model)->dim, rows = count + 1;
    mmt_input *inputs = calloc(rows, sizeof *inputs);
    mmt_error *errors = calloc(rows, sizeof *errors);
    match *matches = calloc(rows, sizeof *matches);
    float *vectors = calloc(rows, dim * sizeof *vectors);
    size_t found = 0;
    if (inputs && errors && matches && vectors) {
        for (size_t i = 0; i < count; i++)
            inputs[i].image = mmt_image_file(files[i]->d_name);
        inputs[count].text = mmt_text_string(query);
        mmt_embed(session, model, inputs, rows, vectors, rows * dim, errors);

        const float *text = vectors + count * dim;
        for (size_t i = 0; i < rows; i++) {
            const float *picture = vectors + i * dim;
            const double lengths = sqrt(dot(picture, picture, dim) * dot(text, text, dim));
            if (errors[i].status)
                fprintf(stderr, "%s\n", errors[i].message);
            else if (i < count && !errors[count].status)
                matches[found++] = (match){files[i]->d_name, dot(picture, text, dim) / lengths};
        }
        qsort(matches, found, sizeof *matches, best_first);
    }
    for (size_t i = 0; i < found; i++)
        printf("%.4f\t%s\n", matches[i].cosine, matches[i].name);
    free(vectors);
    free(matches);
    free(errors);
    free(inputs);
    return found > 0;
}

static bool search(mmt_session *session, const mmt_model *model, const char *folder, const char *query) {
    struct dirent **files = NULL;
    const int count = chdir(folder) == 0 ? scandir(".", &files, is_visible, alphasort) : -1;
    const bool done = count >= 0 && rank(session, model, files, (size_t)count, query);
    if (count < 0)
        perror(folder);
    else if (!done)
        fprintf(stderr, "%s: nothing was ranked\n", folder);
    for (int i = 0; i < count; i++)
        free(files[i]);
    free(files);
    return done;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: %s CLIP_MODEL FOLDER QUERY\n", argv[0]);
        return 2;
    }
    mmt_model *model = NULL;
    mmt_session *session = NULL;
    mmt_error error;
    bool done = false;
    if (mmt_model_load(argv[1], NULL, &model, &error) || mmt_session_create(NULL, &session, &error))
        fprintf(stderr, "%s\n", error.message);
    else
        done = search(session, model, argv[2], argv[3]);
    mmt_session_free(session);
    mmt_model_free(model);
    return done ? 0 : 1;
}
