#include "cli/job.h"

int main(int argc, char **argv) {
    job work = {.predict = true, .top = 5};
    const option options[] = {{"top", "N", "how many labels to give (default 5)", .count = &work.top}};
    const command program = {
        "Usage: mmt-predict -m MODEL [-i IMAGE] [-t FILE | --text STRING] [options]\n"
        "       mmt-predict -m MODEL --batch MANIFEST [-o FILE] [options]\n"
        "Print the best labels with their scores. A batch with a label column ends with metrics.\n",
        "  mmt-predict -m vilt-vqa -i photo.jpg --text \"How many cats are there?\"\n"
        "  mmt-predict -m clip -i photo.jpg --labels \"a cat,a dog\"\n"
        "  mmt-predict -m model --batch test.csv -o predictions.jsonl\n",
        options, COUNT_OF(options)};
    return job_main(&work, &program, argc, argv);
}
