#include "text/tokenizers/character_map.h"

#include "base/utf8.h"

/* The limits keep the time and the normalised text in proportion to the text, whatever the file holds. */
enum { UNIT_BYTES = 4, LONGEST_KEY = 64, LONGEST_REPLACEMENT = 64 };

mmt_status character_map_open(byte_span stored, character_map *map, mmt_error *error) {
    *map = (character_map){0};
    if (!stored.size)
        return MMT_OK;
    const uint8_t *header = take_bytes(&stored, UNIT_BYTES);
    const size_t size = header ? little_endian(header, UNIT_BYTES) : 0;
    const uint8_t *units = take_bytes(&stored, size);
    if (size < UNIT_BYTES || !units || !stored.size || stored.data[stored.size - 1] || !is_utf8(stored))
        return FAIL(error, MMT_ERROR_FORMAT, "its character map is damaged");
    for (size_t at = 0, length; at < stored.size; at += length + 1)
        if ((length = strlen((const char *)stored.data + at)) > LONGEST_REPLACEMENT)
            return FAIL(error, MMT_ERROR_LIMIT, "its character map has a string past the limit of %d bytes",
                        LONGEST_REPLACEMENT);
    *map = (character_map){{units, size}, stored};
    return MMT_OK;
}

/* Past the end is a unit that matches no byte. */
static uint32_t unit_at(const character_map *map, size_t index) {
    return index < map->units.size / UNIT_BYTES
               ? (uint32_t)little_endian(map->units.data + index * UNIT_BYTES, UNIT_BYTES)
               : UINT32_MAX;
}

/* A node's unit has its byte in bits 0 to 7, a flag for the end of a key in bit 8, and from bit 10 on what
 * leads to its children, shifted by 8 more if bit 9 is set. The child for byte 0 has bit 31 set, and holds
 * the key's value. */
static size_t children_of(size_t index, uint32_t unit) {
    return index ^ (size_t)(unit >> 10) << (unit & 1 << 9 ? 8 : 0);
}

static bool starts_character(byte_span text, size_t at) {
    return at == text.size || (at < text.size && (text.data[at] & 0xC0) != 0x80);
}

size_t character_map_find(const character_map *map, byte_span text, bool shortest, byte_span *replacement) {
    size_t found = 0, children = children_of(0, unit_at(map, 0));
    for (size_t i = 0; i < size_min(text.size, LONGEST_KEY) && text.data[i] && !(found && shortest); i++) {
        const size_t index = children ^ text.data[i];
        const uint32_t unit = unit_at(map, index);
        if ((unit & 0x800000FF) != text.data[i])
            break;
        children = children_of(index, unit);
        const size_t value = unit & 1 << 8 ? unit_at(map, children) & 0x7FFFFFFF : SIZE_MAX;
        if (value < map->replacements.size && starts_character(map->replacements, value) &&
            starts_character(text, i + 1)) {
            *replacement = span_of((const char *)map->replacements.data + value);
            found = i + 1;
        }
    }
    return found;
}
