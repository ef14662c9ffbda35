/* Files that people take for weights, told by their first bytes. */
#include "base/utf8.h"
#include "weights/format.h"

#define SAVE_AGAIN "in PyTorch, torch.save(model.state_dict(), path)"
#define UNPACK "; unpack it first"
#define NOT_THE_MODEL "; give the model's folder or its weights file"

typedef struct signature {
    size_t offset;
    const char *bytes;
    mmt_status status;
    const char *verdict;
} signature;

static const signature signatures[] = {
    {0, "version https://git-lfs", MMT_ERROR_FORMAT,
     "a Git LFS pointer, not the weights; run 'git lfs pull' in its repository"},
    {0, "/annex/objects/", MMT_ERROR_FORMAT, "a git-annex pointer, not the weights; run 'git annex get'"},
    {0, "GGUF", MMT_ERROR_UNSUPPORTED,
     "a GGUF file; use the original model.safetensors or PyTorch checkpoint"},
    {0, "\x89HDF", MMT_ERROR_UNSUPPORTED, "an HDF5 file, as Keras writes; use the model's PyTorch weights"},
    {4, "TFL3", MMT_ERROR_UNSUPPORTED, "a TensorFlow Lite model; use the model's PyTorch weights"},
    {0, "\x93NUMPY", MMT_ERROR_FORMAT, "one NumPy array" NOT_THE_MODEL},
    {0, "\x89PNG", MMT_ERROR_FORMAT, "a PNG picture" NOT_THE_MODEL},
    {0, "\xFF\xD8\xFF", MMT_ERROR_FORMAT, "a JPEG picture" NOT_THE_MODEL},
    {0, "\x1F\x8B", MMT_ERROR_UNSUPPORTED, "compressed with gzip" UNPACK},
    {0, "BZh", MMT_ERROR_UNSUPPORTED, "compressed with bzip2" UNPACK},
    {1, "7zXZ", MMT_ERROR_UNSUPPORTED, "compressed with xz" UNPACK},
    {0, "\x28\xB5\x2F\xFD", MMT_ERROR_UNSUPPORTED, "compressed with zstd" UNPACK},
    {257, "ustar", MMT_ERROR_UNSUPPORTED, "a tar archive" UNPACK},
};

/* The first thing that PyTorch pickled before it wrote zip files. */
static const char LEGACY_MAGIC[] = "\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";

static bool is_pickle(byte_span start) {
    return start.size >= 2 && start.data[0] == 0x80 && start.data[1] >= 2 && start.data[1] <= 5;
}

/* A protocol buffer whose field 1 is a small version number, followed by another of ModelProto's fields. */
static bool is_onnx(byte_span start) {
    return start.size >= 3 && start.data[0] == 0x08 && start.data[1] < 32 && start.data[2] &&
           strchr("\x12\x1A\x22\x28\x32\x3A\x42", start.data[2]);
}

/* 0 unless the bytes look like text. */
static uint8_t first_letter(byte_span start) {
    start = without_bom(start);
    uint8_t first = 0;
    for (size_t i = 0; i < start.size; i++) {
        if (start.data[i] < '\t')
            return 0;
        if (!first && start.data[i] > ' ')
            first = start.data[i];
    }
    return first;
}

static mmt_status refuse_text(byte_span start, uint8_t first, mmt_error *error) {
    if (first == '<')
        return FAIL(error, MMT_ERROR_FORMAT,
                    "a web page (HTML or XML), not weights; download the file again from its direct link");
    if (first == '{' || first == '[')
        return FAIL(error, MMT_ERROR_FORMAT, "JSON, not weights" NOT_THE_MODEL);
    return FAIL(error, MMT_ERROR_FORMAT, "text, not weights; it begins \"%.*s\"",
                (int)size_min(start.size, 60), (const char *)start.data);
}

mmt_status refuse_foreign(byte_span start, mmt_error *error) {
    if (!start.size)
        return FAIL(error, MMT_ERROR_FORMAT, "the file is empty");
    for (const signature *known = signatures; known < signatures + COUNT_OF(signatures); known++)
        if (known->offset < start.size && span_starts_with(span_from(start, known->offset), known->bytes))
            return FAIL(error, known->status, "%s", known->verdict);
    if (is_pickle(start) && span_contains(start, LEGACY_MAGIC))
        return FAIL(
            error, MMT_ERROR_UNSUPPORTED,
            "in the format of PyTorch before 1.6; with a newer one, torch.save(torch.load(old), new)");
    if (is_pickle(start))
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "a plain Python pickle, not from torch.save; " SAVE_AGAIN);
    if (is_onnx(start))
        return FAIL(error, MMT_ERROR_UNSUPPORTED,
                    "an ONNX model; use the weights that it was exported from: " SAVE_AGAIN);
    const uint8_t first = first_letter(start);
    if (first)
        return refuse_text(start, first, error);
    return FAIL(error, MMT_ERROR_FORMAT, "%sneither safetensors nor a file from torch.save",
                start.size <= 8 ? "cut short, or " : "");
}
