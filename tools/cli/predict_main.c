/* mmt-predict. This is the whole path for one picture and text; batch/ has the path for many. */
#include "cli/batch/batch.h"
#include "cli/common/pair.h"

static mmt_status predict_pair(job *work, mmt_error *error) {
    mmt_input input = {0};
    TRY(pair_read(work, &input, error));
    TRY(job_load(work, input.image.kind != MMT_IMAGE_NONE, input.text.kind != MMT_TEXT_NONE, error));

    const size_t classes = work->engine.info->classes;
    float *logits = LASTING(float, classes);
    TRY(mmt_predict(work->engine.session, work->engine.model, &input, 1, logits, classes, error));
    return pair_print(work, &input, logits, error);
}

int main(int argc, char **argv) {
    job work = {.predict = true, .top = 5};
    const option options[] = {{"top", "N", "how many labels to give (default 5)", .count = &work.top}};
    const command program = {
        "Usage: mmt-predict -m MODEL [-i IMAGE] [-t FILE | --text STRING] [options]\n"
        "       mmt-predict -m MODEL --batch MANIFEST [-o FILE] [options]\n"
        "Print the best labels with their scores. A batch with a label column ends with metrics.\n",
        "  mmt-predict -m model -i photo.jpg --text \"How many cats are there?\"\n"
        "  mmt-predict -m model -i photo.jpg --labels \"a cat,a dog\"\n"
        "  mmt-predict -m model --batch test.csv -o predictions.jsonl\n",
        options, COUNT_OF(options)};
    mmt_error error;
    mmt_status status = job_parse(&work, &program, argc, argv, &error);
    if (status == MMT_OK)
        status = work.manifest ? run_batch(&work, &error) : predict_pair(&work, &error);
    return job_finish(&work, status, &error);
}
