/* mmt-embed. This is the whole path for one picture and text; batch/ has the path for many. */
#include "cli/batch/batch.h"
#include "cli/common/pair.h"

static mmt_status embed_pair(job *work, mmt_error *error) {
    mmt_input input = {0};
    TRY(pair_read(work, &input, error));
    TRY(job_load(work, input.image.kind != MMT_IMAGE_NONE, input.text.kind != MMT_TEXT_NONE, error));

    const size_t dim = work->engine.info->dim;
    float *vector = LASTING(float, dim);
    TRY(mmt_embed(work->engine.session, work->engine.model, &input, 1, vector, dim, error));
    if (work->normalize)
        mmt_normalize(vector, 1, dim);
    return pair_print(work, &input, vector, error);
}

int main(int argc, char **argv) {
    job work = {.predict = false};
    const option options[] = {
        {"normalize", NULL, "scale each embedding to length 1", .flag = &work.normalize}};
    const command program = {"Usage: mmt-embed -m MODEL [-i IMAGE] [-t FILE | --text STRING] [options]\n"
                             "       mmt-embed -m MODEL --batch MANIFEST [-o FILE] [options]\n"
                             "Print the embedding of an image and a text, or of each item in a batch.\n",
                             "  mmt-embed -m model.pt --heads 4 -i photo.jpg -t tokens.txt\n"
                             "  mmt-embed -m model --text \"a cat on a sofa\" --normalize\n"
                             "  mmt-embed -m model --batch pairs.csv -o vectors.npy --resume\n",
                             options, COUNT_OF(options)};
    mmt_error error;
    mmt_status status = job_parse(&work, &program, argc, argv, &error);
    if (status == MMT_OK)
        status = work.manifest ? run_batch(&work, &error) : embed_pair(&work, &error);
    return job_finish(&work, status, &error);
}
