#include "weights/zip.h"

#include <errno.h>
#include <minizip/unzip.h>
#include <stdlib.h>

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

static mmt_status read_member(unzFile archive, zip_stream *stream, arena *memory, zip_member *member) {
    enum { ENCRYPTED = 1, RAW = 1 };
    char name[512] = "";
    unz_file_info64 about;
    if (unzGetCurrentFileInfo64(archive, &about, name, sizeof name - 1, NULL, 0, NULL, 0) != UNZ_OK)
        return fail_zip(stream, "damaged: bad zip directory");
    *member = (zip_member){.name = arena_string(memory, name, strlen(name)),
                           .stored = about.compression_method == 0 && !(about.flag & ENCRYPTED)};
    if (!member->name)
        return FAIL_MEMORY(stream->error);
    if (!member->stored)
        return MMT_OK;
    if (unzOpenCurrentFile2(archive, NULL, NULL, RAW) != UNZ_OK)
        return fail_zip(stream, "damaged: a zip member is not where the directory says");
    member->offset = unzGetCurrentFileZStreamPos64(archive);
    member->size = about.compressed_size;
    unzCloseCurrentFile(archive);
    if (size_add(member->offset, member->size) > stream->source->size)
        return FAIL(stream->error, MMT_ERROR_FORMAT, "damaged: %s runs past the end of the file", name);
    return MMT_OK;
}

static int compare_members(const void *a, const void *b) {
    return strcmp(((const zip_member *)a)->name, ((const zip_member *)b)->name);
}

static mmt_status read_members(unzFile archive, zip_stream *stream, size_t max_members, arena *memory,
                               zip_directory *directory) {
    enum { SMALLEST_ENTRY = 46 };
    unz_global_info64 about;
    if (unzGetGlobalInfo64(archive, &about) != UNZ_OK || !about.number_entry ||
        about.number_entry > stream->source->size / SMALLEST_ENTRY)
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
