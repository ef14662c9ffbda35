#include "image/decoders/orientation.h"

#include "image/decoders/bytes.h"

enum { TIFF_HEADER = 8, TIFF_ENTRY = 12, ORIENTATION_TAG = 0x0112 };

static uint32_t read_integer(const uint8_t *bytes, size_t size, bool big_endian) {
    return big_endian ? read_big(bytes, size) : read_little(bytes, size);
}

/* By the number of a TIFF type; 0 for one that is no integer. */
static const uint8_t INTEGER_SIZES[] = {[1] = 1, [3] = 2, [4] = 4, [6] = 1, [8] = 2, [9] = 4};

bool tiff_find_tag(byte_span tiff, uint32_t tag, uint32_t *value) {
    while (take_prefix(&tiff, BYTES("Exif\0\0")))
        continue;
    const bool big_endian = has_bytes_at(tiff, 0, BYTES("MM\0*"));
    if (tiff.size < TIFF_HEADER || !(big_endian || has_bytes_at(tiff, 0, BYTES("II*\0"))))
        return false;
    if (!take_bytes(&tiff, read_integer(tiff.data + 4, 4, big_endian)))
        return false;
    const uint8_t *count = take_bytes(&tiff, 2);
    bool found = false;
    for (size_t left = count ? read_integer(count, 2, big_endian) : 0; left > 0; left--) {
        const uint8_t *entry = take_bytes(&tiff, TIFF_ENTRY); /* tag, type, count, value */
        if (!entry)
            break;
        if (read_integer(entry, 2, big_endian) != tag)
            continue;
        const uint32_t type = read_integer(entry + 2, 2, big_endian);
        const size_t size = type < COUNT_OF(INTEGER_SIZES) ? INTEGER_SIZES[type] : 0;
        const bool in_entry = size * read_integer(entry + 4, 4, big_endian) <= 4;
        *value = in_entry ? read_integer(entry + 8, size, big_endian) : 0;
        found = true;
    }
    return found;
}

/* As an attribute or as an element. */
static uint32_t find_in_xmp(byte_span xmp) {
    static const char name[] = "tiff:Orientation";
    for (const uint8_t *at; (at = span_find(xmp, name));) {
        take_bytes(&xmp, (size_t)(at - xmp.data) + strlen(name));
        const bool has_value = take_prefix(&xmp, BYTES("=\"")) || take_prefix(&xmp, BYTES(">"));
        if (has_value && xmp.size && xmp.data[0] >= '0' && xmp.data[0] <= '9')
            return (uint32_t)(xmp.data[0] - '0');
    }
    return 0;
}

unsigned orientation_find(byte_span exif, byte_span xmp) {
    uint32_t value = 0;
    if (!tiff_find_tag(exif, ORIENTATION_TAG, &value))
        value = find_in_xmp(xmp);
    return value >= 1 && value <= 8 ? value : 1;
}
