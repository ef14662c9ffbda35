/* Seeds: tests/data/npy */
#include "base/npy.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    npy_array array;
    mmt_error error;
    if (npy_parse((byte_span){data, size}, &array, &error) == MMT_OK &&
        (array.rank > MMT_MAX_RANK || array.data + array.count * array.item_size != data + size))
        abort();
    return 0;
}
