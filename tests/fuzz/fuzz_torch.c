/* Seeds: tests/data/weights/torch */
#include "fuzz/read_checkpoint.h"
#include "weights/archive.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_checkpoint((byte_span){data, size});

    /* A change of length ruins an archive, so its pickle is also tried in a sound one. */
    const uint8_t *pickle = memchr(data, 0x80, size);
    if (pickle) {
        arena memory = {0};
        read_checkpoint(archive_of((byte_span){pickle, size - (size_t)(pickle - data)}, &memory));
        arena_free(&memory);
    }
    return 0;
}
