#include "base/hash.h"

#include <string.h>

static uint64_t stir(uint64_t state, uint64_t word) {
    const uint64_t product = (state ^ word) * 0x9e3779b97f4a7c15u;
    return product << 29 | product >> 35;
}

/* Not zlib's CRC, which takes longer than reading and packing the weights. Each step is one-to-one, so a
 * change in one word always shows. */
uint64_t hash_add(uint64_t hash, const void *bytes, size_t size) {
    uint64_t lanes[8] = {0}, words[COUNT_OF(lanes)];
    for (size_t done = 0; done < size; done += sizeof words) {
        if (size - done >= sizeof words)
            memcpy(words, (const char *)bytes + done, sizeof words);
        else
            memcpy(memset(words, 0, sizeof words), (const char *)bytes + done, size - done);
        for (size_t i = 0; i < COUNT_OF(lanes); i++)
            lanes[i] = stir(lanes[i], words[i]);
    }
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        hash = stir(hash, lanes[i]);
    return stir(hash, size);
}
