/* Seeds: tests/data/weights/safetensors */
#include "fuzz/read_checkpoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_checkpoint((byte_span){data, size});
    return 0;
}
