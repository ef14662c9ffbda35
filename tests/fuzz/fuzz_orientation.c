/* EXIF and XMP. Seeds: tests/data/image. */
#include "image/decoders/orientation.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *exif = memmem(data, size, "Exif", 4); /* the seeds are whole pictures */
    const byte_span rest = exif ? (byte_span){exif, size - (size_t)(exif - data)} : (byte_span){data, size};
    const unsigned orientation = orientation_find(rest, rest);
    if (orientation < 1 || orientation > 8)
        abort();
    return 0;
}
