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
    byte_span file, exif, xmp;
    bool in_scans, ended; /* the header has been read; the file ended without its end marker */
    uint8_t *greys;       /* a block of rows, for a grey picture: libjpeg is slow to make RGB of those */
} jpeg_reader;

static void on_error(j_common_ptr codec) {
    longjmp(((jpeg_reader *)codec)->escape, 1);
}

/* After most warnings libjpeg goes on with made-up pixels. These few lose nothing, and cameras cause them. */
static void on_message(j_common_ptr codec, int level) {
    const int code = codec->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    jpeg_reader *reader = (jpeg_reader *)codec;
    const struct jpeg_decompress_struct *own = &reader->codec;
    if (level >= 0 || harmless)
        return;
    if (code == JWRN_JPEG_EOF && reader->in_scans && !own->arith_code) {
        reader->ended = true; /* which is a fault only if a scan needs more */
        return;
    }
    /* Some phones end a panorama's scan within the last row of blocks. */
    if (code == JWRN_HIT_MARKER && !reader->ended && !own->progressive_mode &&
        own->unread_marker == JPEG_EOI && own->comps_in_scan == own->num_components &&
        own->input_iMCU_row > 0 && own->input_iMCU_row + 1 == own->total_iMCU_rows)
        return;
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
    switch (reader->ended ? JWRN_JPEG_EOF : reader->handlers.msg_code) {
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

/* Whatever follows the last scan is not read. Zeros are valid codes, so the scan of a download that was
 * filled with zeros may have run on through them. */
static void check_whole(jpeg_reader *reader) {
    enum { READ_AHEAD = 16 };
    struct jpeg_decompress_struct *codec = &reader->codec;
    const size_t unread = reader->ended ? 0 : codec->src->bytes_in_buffer;
    bool whole = trailing_zeros(reader->file) < unread + READ_AHEAD;
    for (int c = 0; c < codec->num_components && reader->ended; c++) {
        whole &= codec->comp_info[c].quant_table != NULL; /* a scan has had this component */
        for (int k = 0; k < DCTSIZE2 && codec->progressive_mode; k++)
            whole &= codec->coef_bits[c][k] == 0;
    }
    if (!whole)
        ERREXIT(codec, JWRN_JPEG_EOF);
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
            cmyk_to_rgb((uint8_t *)rows[i], codec->output_width, 0);
    if (codec->output_scanline == codec->output_height)
        check_whole(reader);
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
    jpeg_mem_src(codec, file.data, (unsigned long)file.size);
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
    reader->file = file;
    reader->in_scans = true;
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
    opened->state = opened->held = reader;
    opened->read = read_rows;
    opened->close = close_reader;
    return start(reader, file, scratch, opened, error);
}
