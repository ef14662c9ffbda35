/* ort_once MODEL.onnx THREADS: the least that a C program on ONNX Runtime does to get one result. It makes a
 * session, runs it once on inputs of zeros, and prints the first value. The model's shapes must be fixed. */
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 2, MOST_AXES = 4 };

static const OrtApi *ort;

static void fail(const char *message) {
    fprintf(stderr, "ort_once: %s\n", message);
    exit(1);
}

static void check(OrtStatus *status) {
    if (status)
        fail(ort->GetErrorMessage(status));
}

static OrtValue *zeros_for_input(const OrtSession *session, size_t index, OrtAllocator *allocator) {
    OrtTypeInfo *type;
    const OrtTensorTypeAndShapeInfo *info;
    ONNXTensorElementDataType element;
    int64_t shape[MOST_AXES];
    size_t rank, count;
    check(ort->SessionGetInputTypeInfo(session, index, &type));
    check(ort->CastTypeInfoToTensorInfo(type, &info));
    check(ort->GetTensorElementType(info, &element));
    check(ort->GetTensorShapeElementCount(info, &count));
    check(ort->GetDimensionsCount(info, &rank));
    if (rank > MOST_AXES)
        fail("an input has more than four axes");
    check(ort->GetDimensions(info, shape, rank));

    OrtValue *value;
    void *data;
    check(ort->CreateTensorAsOrtValue(allocator, shape, rank, element, &value));
    check(ort->GetTensorMutableData(value, &data));
    memset(data, 0,
           count * (element == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 ? sizeof(int64_t) : sizeof(float)));
    return value;
}

static OrtSession *open_session(const char *path, int threads) {
    OrtEnv *environment;
    OrtSessionOptions *options;
    OrtSession *session;
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "ort_once", &environment));
    check(ort->CreateSessionOptions(&options));
    check(ort->SetIntraOpNumThreads(options, threads));
    check(ort->CreateSession(environment, path, options, &session));
    return session;
}

int main(int argc, char **argv) {
    if (argc != 3)
        fail("usage: ort_once MODEL.onnx THREADS");
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    if (!ort)
        fail("the header is newer than the library");
    OrtSession *session = open_session(argv[1], (int)strtol(argv[2], NULL, 10));

    OrtAllocator *allocator;
    size_t count;
    check(ort->GetAllocatorWithDefaultOptions(&allocator));
    check(ort->SessionGetInputCount(session, &count));
    if (count > MOST_INPUTS)
        fail("the model has more than two inputs");
    char *names[MOST_INPUTS], *output_name;
    const OrtValue *inputs[MOST_INPUTS];
    for (size_t i = 0; i < count; i++) {
        check(ort->SessionGetInputName(session, i, allocator, &names[i]));
        inputs[i] = zeros_for_input(session, i, allocator);
    }
    check(ort->SessionGetOutputName(session, 0, allocator, &output_name));

    OrtValue *output = NULL;
    void *values;
    check(ort->Run(session, NULL, (const char *const *)names, inputs, count,
                   (const char *const *)&output_name, 1, &output));
    check(ort->GetTensorMutableData(output, &values));
    printf("%g\n", (double)*(const float *)values);
    return 0; /* freeing would only add to the time */
}
