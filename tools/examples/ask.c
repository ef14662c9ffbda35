/* Answers a question about a picture, with ViLT's VQA head or an `mmt` model that has labels.
 *
 *     example-ask tools/demo tools/demo/picture.png "what is on the left"
 */
#include <mmt/mmt.h>

#include <stdio.h>
#include <stdlib.h>

static bool answer(mmt_session *session, const mmt_model *model, mmt_input question, mmt_error *error) {
    const mmt_info *info = mmt_model_info(model);
    float *logits = calloc(info->classes + 1, sizeof *logits); /* with no head, mmt_predict says why */
    const bool done = logits && !mmt_predict(session, model, &question, 1, logits, info->classes, error);
    if (done) {
        size_t best = 0;
        for (size_t i = 1; i < info->classes; i++)
            if (logits[i] > logits[best])
                best = i;
        puts(info->labels[best]);
    }
    free(logits);
    return done;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: %s MODEL PICTURE QUESTION\n", argv[0]);
        return 2;
    }
    const mmt_input question = {mmt_image_file(argv[2]), mmt_text_string(argv[3])};
    mmt_model *model = NULL;
    mmt_session *session = NULL;
    mmt_error error;
    const bool done = !mmt_model_load(argv[1], NULL, &model, &error) &&
                      !mmt_session_create(NULL, &session, &error) && answer(session, model, question, &error);
    if (!done)
        fprintf(stderr, "%s\n", error.status ? error.message : "out of memory");
    mmt_session_free(session);
    mmt_model_free(model);
    return done ? 0 : 1;
}
