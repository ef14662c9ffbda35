#include "cli/job.h"

int main(int argc, char **argv) {
    job work = {.predict = false};
    const option options[] = {{"normalize", NULL, "scale each vector to length 1", .flag = &work.normalize}};
    const command program = {"Usage: mmt-embed -m MODEL [-i IMAGE] [-t FILE | --text STRING] [options]\n"
                             "       mmt-embed -m MODEL --batch MANIFEST [-o FILE] [options]\n"
                             "Print the vector of a picture and a text, or of each item in a batch.\n",
                             "  mmt-embed -m model.pt --heads 4 -i photo.jpg -t tokens.txt\n"
                             "  mmt-embed -m clip --text \"a cat on a sofa\" --normalize\n"
                             "  mmt-embed -m model --batch pairs.csv -o vectors.npy --resume\n",
                             options, COUNT_OF(options)};
    return job_main(&work, &program, argc, argv);
}
