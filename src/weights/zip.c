/* A zip archive ends with a directory of its members, and then a record that says where the directory is.
 * Numbers too large for their fields are all ones there, and stand in "zip64" records. */
#include "weights/zip.h"

#include "base/span.h"

#include <stdlib.h>

/* The sizes of each record's fixed part. */
enum { HEADER_BYTES = 30, ENTRY_BYTES = 46, END_BYTES = 22, LOCATOR_BYTES = 20, END64_BYTES = 56 };
enum { LONGEST_COMMENT = 65535, MAX_DIRECTORY_BYTES = 256 << 20 };

typedef struct directory_place {
    size_t count, size, offset;
} directory_place;

bool zip_recognise(byte_span start) {
    return span_starts_with(start, "PK\3\4");
}

static mmt_status fail_damaged(mmt_error *error) {
    return FAIL(error, MMT_ERROR_FORMAT, "damaged: bad zip directory");
}

static mmt_status find_directory(const byte_source *source, arena *memory, directory_place *place,
                                 mmt_error *error) {
    const size_t size = size_min(source->size, LOCATOR_BYTES + END_BYTES + LONGEST_COMMENT);
    byte_span tail;
    TRY(source_load(source, source->size - size, size, memory, &tail, error));
    size_t after = size; /* the end record, which a comment may follow */
    while (after >= END_BYTES && memcmp(tail.data + after - END_BYTES, "PK\5\6", 4) != 0)
        after--;
    if (after < END_BYTES)
        return FAIL(error, MMT_ERROR_FORMAT, "cut short: the zip directory at its end is missing");
    const uint8_t *end = tail.data + after - END_BYTES;
    *place =
        (directory_place){little_endian(end + 10, 2), little_endian(end + 12, 4), little_endian(end + 16, 4)};
    if (after < END_BYTES + LOCATOR_BYTES || memcmp(end - LOCATOR_BYTES, "PK\6\7", 4) != 0)
        return MMT_OK;

    uint8_t end64[END64_BYTES];
    TRY(source_read(source, little_endian(end - LOCATOR_BYTES + 8, 8), sizeof end64, end64, error));
    *place = (directory_place){little_endian(end64 + 32, 8), little_endian(end64 + 40, 8),
                               little_endian(end64 + 48, 8)};
    return memcmp(end64, "PK\6\6", 4) == 0 ? MMT_OK : fail_damaged(error);
}

/* A size or offset of all ones stands for the next number in the zip64 part of the extra field. */
static void widen(byte_span extra, uint64_t *fields, size_t count) {
    enum { ZIP64_PART = 1, PART_HEADER = 4 };
    while (extra.size >= PART_HEADER && little_endian(extra.data, 2) != ZIP64_PART)
        extra = span_from(extra, size_min(extra.size, PART_HEADER + little_endian(extra.data + 2, 2)));
    for (size_t i = 0, at = PART_HEADER; i < count && at + 8 <= extra.size; i++) {
        if (fields[i] == UINT32_MAX) {
            fields[i] = little_endian(extra.data + at, 8);
            at += 8;
        }
    }
}

/* Takes one entry off the directory. The member's bytes follow a header of its own, whose length varies. */
static mmt_status read_member(const byte_source *source, byte_span *entries, arena *memory,
                              zip_member *member, mmt_error *error) {
    enum { FULL_SIZE, STORED_SIZE, HEADER_OFFSET, FIELDS, ENCRYPTED = 1 };
    const uint8_t *entry = take_bytes(entries, ENTRY_BYTES);
    if (!entry || memcmp(entry, "PK\1\2", 4) != 0)
        return fail_damaged(error);
    const size_t name_size = little_endian(entry + 28, 2), extra_size = little_endian(entry + 30, 2);
    const uint8_t *name = take_bytes(entries, name_size + extra_size + little_endian(entry + 32, 2));
    if (!name)
        return fail_damaged(error);
    *member = (zip_member){.name = arena_string(memory, (const char *)name, name_size),
                           .stored = little_endian(entry + 10, 2) == 0 && !(entry[8] & ENCRYPTED)};
    if (!member->name)
        return FAIL_MEMORY(error);

    uint64_t fields[FIELDS] = {[FULL_SIZE] = little_endian(entry + 24, 4),
                               [STORED_SIZE] = little_endian(entry + 20, 4),
                               [HEADER_OFFSET] = little_endian(entry + 42, 4)};
    widen((byte_span){name + name_size, extra_size}, fields, FIELDS);
    uint8_t header[HEADER_BYTES];
    TRY(source_read(source, fields[HEADER_OFFSET], sizeof header, header, error));
    const size_t name_and_extra = little_endian(header + 26, 2) + little_endian(header + 28, 2);
    member->offset = fields[HEADER_OFFSET] + sizeof header + name_and_extra;
    member->size = fields[STORED_SIZE];
    if (!zip_recognise((byte_span){header, sizeof header}) ||
        size_add(member->offset, member->size) > source->size)
        return FAIL(error, MMT_ERROR_FORMAT, "damaged: %.200s is not where the zip directory says",
                    member->name);
    return MMT_OK;
}

static int compare_members(const void *a, const void *b) {
    return strcmp(((const zip_member *)a)->name, ((const zip_member *)b)->name);
}

mmt_status zip_list(const byte_source *source, size_t max_members, arena *memory, zip_directory *directory,
                    mmt_error *error) {
    directory_place place;
    TRY(find_directory(source, memory, &place, error));
    if (!place.count || place.count > place.size / ENTRY_BYTES || place.size > MAX_DIRECTORY_BYTES)
        return fail_damaged(error);
    if (place.count > max_members)
        return FAIL(error, MMT_ERROR_LIMIT, "more than the limit of %zu zip members", max_members);
    byte_span entries;
    TRY(source_load(source, place.offset, place.size, memory, &entries, error));
    *directory = (zip_directory){ARENA_NEW(memory, zip_member, place.count), place.count};
    if (!directory->members)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < place.count; i++)
        TRY(read_member(source, &entries, memory, &directory->members[i], error));
    qsort(directory->members, directory->count, sizeof *directory->members, compare_members);
    return MMT_OK;
}

const zip_member *zip_find(const zip_directory *directory, const char *name) {
    const zip_member key = {.name = name};
    return bsearch(&key, directory->members, directory->count, sizeof key, compare_members);
}
