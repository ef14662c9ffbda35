#include "cli/common/report.h"

int main(int argc, char **argv) {
    bool json = false;
    text_list expected = {0};
    const option options[] = {
        {"json", NULL, "print one JSON object", .flag = &json},
        {"expect", "KEY=VALUE", "fail unless a fact or setting has this value; may be repeated",
         .list = &expected},
    };
    const command program = {
        "Usage: mmt-inspect -m MODEL [--json] [--expect KEY=VALUE]... [options]\n"
        "Load a model, run two made-up inputs, and print its family, sizes, settings and tensors.\n",
        "  mmt-inspect -m model.pt --heads 4\n"
        "  mmt-inspect -m model --expect family=mmt --expect dim=256\n"
        "  mmt-inspect --random 42 --expect output=2x256\n",
        options, COUNT_OF(options)};
    model_request request;
    command_parse(&program, argc, argv, &request);
    request.load.fingerprint = true;

    mmt_error error;
    engine loaded;
    mmt_status status = engine_open(&loaded, &request, &error);
    if (status == MMT_OK)
        status = inspect(&loaded, json, &expected, &error);
    engine_close(&loaded);
    return finish(status, &error);
}
