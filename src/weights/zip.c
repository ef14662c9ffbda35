#include "weights/zip.h"

#include "base/span.h"

#include <errno.h>
#include <minizip/unzip.h>
#include <stdlib.h>

/* The fixed parts of an entry in the directory, and of the header before a member's bytes. */
enum { ENTRY_BYTES = 46, HEADER_BYTES = 30 };

bool zip_recognise(byte_span start) {
    return span_starts_with(start, "PK\x03\x04");
}

/* minizip asks for a byte at a time, so it is served from a window on the source. */
typedef struct zip_stream {
    const byte_source *source;
    size_t position;
    size_t window_offset, window_size;
    uint8_t window[2048];
    mmt_status status; /* of the source */
    mmt_error *error;
} zip_stream;

static voidpf stream_open(voidpf opaque, const void *name, int mode) {
    (void)name, (void)mode;
    return opaque;
}

static bool move_window(zip_stream *stream) {
    stream->window_offset = stream->position;
    stream->window_size = size_min(sizeof stream->window, stream->source->size - stream->position);
    stream->status =
        source_read(stream->source, stream->position, stream->window_size, stream->window, stream->error);
    return stream->status == MMT_OK;
}

static uLong stream_read(voidpf opaque, voidpf handle, void *out, uLong size) {
    (void)handle;
    zip_stream *stream = opaque;
    size_t done = 0;
    while (done < size && stream->position < stream->source->size && stream->status == MMT_OK) {
        if (stream->position - stream->window_offset >= stream->window_size && !move_window(stream))
            break;
        const size_t skip = stream->position - stream->window_offset;
        const size_t run = size_min(size - done, stream->window_size - skip);
        memcpy((uint8_t *)out + done, stream->window + skip, run);
        done += run;
        stream->position += run;
    }
    return done;
}

static ZPOS64_T stream_tell(voidpf opaque, voidpf handle) {
    (void)handle;
    return ((const zip_stream *)opaque)->position;
}

static long stream_seek(voidpf opaque, voidpf handle, ZPOS64_T offset, int origin) {
    (void)handle;
    zip_stream *stream = opaque;
    if (origin == ZLIB_FILEFUNC_SEEK_CUR)
        offset += stream->position; /* a step back wraps round */
    else if (origin == ZLIB_FILEFUNC_SEEK_END)
        offset += stream->source->size;
    if (offset > stream->source->size)
        return -1;
    stream->position = offset;
    return 0;
}

static int stream_close(voidpf opaque, voidpf handle) {
    (void)opaque, (void)handle;
    return 0;
}

/* Asked after a short read. Unless that counts as a failure, minizip goes on with zeros. */
static int stream_failed(voidpf opaque, voidpf handle) {
    (void)opaque, (void)handle;
    return 1;
}

/* minizip gives the same result for a bad archive, a failed read and a failed allocation. */
static mmt_status fail_zip(const zip_stream *stream, const char *fault) {
    if (stream->status != MMT_OK)
        return stream->status;
    if (errno == ENOMEM)
        return FAIL_MEMORY(stream->error);
    return FAIL(stream->error, MMT_ERROR_FORMAT, "%s", fault);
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

/* Finds a member's bytes from its entry in the directory. minizip 1.1, as Debian 12 has it, overlooks zip64
 * numbers on 64-bit machines, and so can't do this for a file over 4 GiB. */
static mmt_status locate(const byte_source *source, size_t entry_offset, byte_span extra, zip_member *member,
                         mmt_error *error) {
    enum { FULL_SIZE, STORED_SIZE, HEADER_OFFSET, FIELDS };
    uint8_t entry[ENTRY_BYTES], header[HEADER_BYTES];
    TRY(source_read(source, entry_offset, sizeof entry, entry, error));
    uint64_t fields[FIELDS] = {[FULL_SIZE] = little_endian(entry + 24, 4),
                               [STORED_SIZE] = little_endian(entry + 20, 4),
                               [HEADER_OFFSET] = little_endian(entry + 42, 4)};
    widen(extra, fields, FIELDS);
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

static mmt_status read_member(unzFile archive, zip_stream *stream, arena *memory, zip_member *member) {
    enum { ENCRYPTED = 1 };
    char name[512] = "";
    uint8_t extra[128];
    unz_file_info64 about;
    if (unzGetCurrentFileInfo64(archive, &about, name, sizeof name - 1, extra, sizeof extra, NULL, 0) !=
        UNZ_OK)
        return fail_zip(stream, "damaged: bad zip directory");
    *member = (zip_member){.name = arena_string(memory, name, strlen(name)),
                           .stored = about.compression_method == 0 && !(about.flag & ENCRYPTED)};
    if (!member->name)
        return FAIL_MEMORY(stream->error);
    const byte_span extra_field = {extra, size_min(about.size_file_extra, sizeof extra)};
    return locate(stream->source, unzGetOffset64(archive), extra_field, member, stream->error);
}

static int compare_members(const void *a, const void *b) {
    return strcmp(((const zip_member *)a)->name, ((const zip_member *)b)->name);
}

static mmt_status read_members(unzFile archive, zip_stream *stream, size_t max_members, arena *memory,
                               zip_directory *directory) {
    unz_global_info64 about;
    if (unzGetGlobalInfo64(archive, &about) != UNZ_OK || !about.number_entry ||
        about.number_entry > stream->source->size / ENTRY_BYTES)
        return fail_zip(stream, "damaged: bad zip directory");
    if (about.number_entry > max_members)
        return FAIL(stream->error, MMT_ERROR_LIMIT, "more than the limit of %zu zip members", max_members);
    *directory = (zip_directory){ARENA_NEW(memory, zip_member, about.number_entry), about.number_entry};
    if (!directory->members)
        return FAIL_MEMORY(stream->error);
    for (size_t i = 0; i < directory->count; i++) {
        if ((i ? unzGoToNextFile(archive) : unzGoToFirstFile(archive)) != UNZ_OK)
            return fail_zip(stream, "damaged: bad zip directory");
        TRY(read_member(archive, stream, memory, &directory->members[i]));
    }
    qsort(directory->members, directory->count, sizeof *directory->members, compare_members);
    return MMT_OK;
}

mmt_status zip_list(const byte_source *source, size_t max_members, arena *memory, zip_directory *directory,
                    mmt_error *error) {
    zip_stream stream = {.source = source, .error = error};
    zlib_filefunc64_def functions = {stream_open, stream_read,  NULL,          stream_tell,
                                     stream_seek, stream_close, stream_failed, &stream};
    errno = 0;
    unzFile archive = unzOpen2_64(source->name, &functions);
    if (!archive)
        return fail_zip(&stream, "cut short: the zip directory at its end is missing");
    const mmt_status status = read_members(archive, &stream, max_members, memory, directory);
    unzClose(archive);
    return status;
}

const zip_member *zip_find(const zip_directory *directory, const char *name) {
    const zip_member key = {.name = name};
    return bsearch(&key, directory->members, directory->count, sizeof key, compare_members);
}
