/* JPEG through libjpeg-turbo, a few rows at a time. */
#include "image/decoders/orientation.h"
#include "image/raster.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

/* Encoders write about ten scans. Each costs a pass over the picture, however few bytes it takes. */
enum { MAX_SCANS = 100 };

typedef struct jpeg_reader {
    struct jpeg_decompress_struct codec; /* first, so that callbacks find the rest */
    struct jpeg_error_mgr handlers;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    byte_span exif, xmp;
    uint8_t *greys; /* a block of rows, for a grey picture: libjpeg is slow to make RGB of those */
} jpeg_reader;

static void on_error(j_common_ptr codec) {
    longjmp(((jpeg_reader *)codec)->escape, 1);
}

/* After most warnings libjpeg goes on with made-up pixels. These few lose nothing, and cameras cause them. */
static void on_message(j_common_ptr codec, int level) {
    const int code = codec->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless)
        on_error(codec);
}

static void on_progress(j_common_ptr codec) {
    if (((jpeg_reader *)codec)->codec.input_scan_number > MAX_SCANS)
        on_error(codec);
}

static mmt_status explain_failure(jpeg_reader *reader, mmt_error *error) {
    if (reader->codec.input_scan_number > MAX_SCANS)
        return FAIL(error, MMT_ERROR_LIMIT, "the JPEG picture is past the limit of %d scans", MAX_SCANS);
    char cause[JMSG_LENGTH_MAX];
    reader->handlers.format_message((j_common_ptr)&reader->codec, cause);
    switch (reader->handlers.msg_code) {
    case JERR_OUT_OF_MEMORY:
        return FAIL_MEMORY(error);
    case JWRN_JPEG_EOF:
        return FAIL_CUT_SHORT(error, "JPEG");
    case JERR_IMAGE_TOO_BIG:
        return FAIL(error, MMT_ERROR_LIMIT, "the JPEG picture is past a limit: %s", cause);
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
    case JERR_CONVERSION_NOTIMPL:
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "this kind of JPEG is not supported: %s", cause);
    default:
        return FAIL_DAMAGED(error, "JPEG", "%s", cause);
    }
}

/* Reads an APP1 segment where it lies. libjpeg-turbo 2's jpeg_save_markers takes time quadratic in their
 * number. */
static boolean on_metadata(j_decompress_ptr codec) {
    jpeg_reader *reader = (jpeg_reader *)codec;
    byte_span rest = {codec->src->next_input_byte, codec->src->bytes_in_buffer};
    const size_t length = rest.size < 2 ? 2 : size_max(read_big(rest.data, 2), 2); /* counts itself */
    if (!take_bytes(&rest, length))
        ERREXIT(codec, JWRN_JPEG_EOF);
    byte_span content = span_between(codec->src->next_input_byte + 2, rest.data);
    codec->src->next_input_byte = rest.data;
    codec->src->bytes_in_buffer = rest.size;
    if (!reader->exif.data && take_prefix(&content, BYTES("Exif\0\0")))
        reader->exif = content;
    else if (take_prefix(&content, BYTES("http://ns.adobe.com/xap/1.0/\0")))
        reader->xmp = content;
    return TRUE;
}

/* Inks are stored inverted, so a channel is K - round((255 - ink) * K / 255). No colour profile applies. */
static void cmyk_to_rgb(rgbx *row, size_t width) {
    uint8_t *inks = (uint8_t *)row;
    for (size_t x = 0; x < width; x++, inks += 4)
        for (size_t c = 0; c < 3; c++) {
            const uint16_t product = (uint16_t)((255 - inks[c]) * inks[3] + 128);
            inks[c] = (uint8_t)(inks[3] - ((uint16_t)(product + (product >> 8)) >> 8));
        }
}

static void decode_rows(jpeg_reader *reader, size_t count, rgbx *const *rows) {
    struct jpeg_decompress_struct *codec = &reader->codec;
    JSAMPROW samples[RESAMPLE_BLOCK];
    for (size_t i = 0; i < count; i++)
        samples[i] = reader->greys ? reader->greys + i * codec->output_width : (JSAMPROW)rows[i];
    for (size_t done = 0; done < count;) /* a source in memory never suspends, so each call gives a row */
        done += jpeg_read_scanlines(codec, samples + done, (JDIMENSION)(count - done));
    for (size_t i = 0; i < count; i++)
        if (reader->greys)
            unpack_greys(samples[i], codec->output_width, rows[i]);
        else if (codec->out_color_space == JCS_CMYK)
            cmyk_to_rgb(rows[i], codec->output_width);
    if (codec->output_scanline == codec->output_height)
        jpeg_finish_decompress(codec);
}

static mmt_status read_rows(void *state, size_t first, size_t count, rgbx *const *rows, mmt_error *error) {
    (void)first;
    jpeg_reader *reader = state;
    if (setjmp(reader->escape))
        return explain_failure(reader, error);
    decode_rows(reader, count, rows);
    return MMT_OK;
}

static void close_reader(void *state) {
    jpeg_destroy_decompress(&((jpeg_reader *)state)->codec);
}

static mmt_status start(jpeg_reader *reader, byte_span file, arena *scratch, picture *opened,
                        mmt_error *error) {
    struct jpeg_decompress_struct *codec = &reader->codec;
    if (setjmp(reader->escape))
        return explain_failure(reader, error);
    jpeg_create_decompress(codec);
    codec->progress = &reader->progress;
    jpeg_mem_src(codec, file.data, file.size);
    jpeg_set_marker_processor(codec, JPEG_APP0 + 1, on_metadata);
    jpeg_read_header(codec, TRUE);

    opened->width = codec->image_width;
    opened->height = codec->image_height;
    opened->orientation = orientation_find(reader->exif, reader->xmp);
    TRY(picture_check_size(opened->width, opened->height, error));
    /* A Huffman code spends at least a bit on each block of 8x8. Arithmetic coding can spend less, on a
     * blank picture, so it is held to this only where the size is large enough to matter. */
    const size_t area = opened->width * opened->height;
    if (file.size * 8 < area / 64 && (!codec->arith_code || area > 1 << 24))
        return FAIL_CUT_SHORT(error, "JPEG");

    if (jpeg_has_multiple_scans(codec)) /* all coefficients are then held at once */
        budget_claim(&opened->share, area * (size_t)codec->num_components * sizeof(JCOEF));
    if (codec->out_color_space == JCS_GRAYSCALE) {
        reader->greys = arena_alloc(scratch, RESAMPLE_BLOCK, opened->width);
        if (!reader->greys)
            return FAIL_MEMORY(error);
    } else if (codec->out_color_space != JCS_CMYK) {
        codec->out_color_space = JCS_EXT_RGBX;
    }
    jpeg_start_decompress(codec);
    return MMT_OK;
}

mmt_status picture_open_jpeg(byte_span file, arena *scratch, picture *opened, mmt_error *error) {
    jpeg_reader *reader = arena_zeroed(scratch, 1, sizeof *reader);
    if (!reader)
        return FAIL_MEMORY(error);
    reader->codec.err = jpeg_std_error(&reader->handlers);
    reader->handlers.error_exit = on_error;
    reader->handlers.emit_message = on_message;
    reader->progress.progress_monitor = on_progress;
    opened->state = reader;
    opened->read = read_rows;
    opened->close = close_reader;
    return start(reader, file, scratch, opened, error);
}
