/* WebP through libwebp: a still picture, or an animation's first frame on a black canvas. */
#include "image/decoders/orientation.h"
#include "image/raster.h"

#include <errno.h>
#include <webp/decode.h>
#include <webp/demux.h>

static byte_span find_chunk(const WebPDemuxer *parts, const char *type) {
    WebPChunkIterator chunk;
    const byte_span content = WebPDemuxGetChunk(parts, type, 1, &chunk)
                                  ? (byte_span){chunk.chunk.bytes, chunk.chunk.size}
                                  : (byte_span){0};
    WebPDemuxReleaseChunkIterator(&chunk);
    return content;
}

static mmt_status decode_frame(const WebPIterator *frame, arena *scratch, picture *opened, mmt_error *error) {
    TRY(picture_check_size(opened->width, opened->height, error));
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return FAIL(error, MMT_ERROR_UNSUPPORTED, "libwebp is not the version that libmmt was built for");
    WebPRGBABuffer *out = &config.output.u.RGBA;
    config.output.colorspace = MODE_RGBA;
    config.output.is_external_memory = 1;
    out->stride = 4 * frame->width;
    out->size = (size_t)out->stride * (size_t)frame->height;
    budget_claim(&opened->share, 2 * out->size); /* libwebp holds a lossless picture once more */
    errno = 0;
    out->rgba = arena_alloc(scratch, out->size, 1);
    const VP8StatusCode status = out->rgba ? WebPDecode(frame->fragment.bytes, frame->fragment.size, &config)
                                           : VP8_STATUS_OUT_OF_MEMORY;
    if (status == VP8_STATUS_OUT_OF_MEMORY || (status != VP8_STATUS_OK && errno == ENOMEM))
        return FAIL_MEMORY(error);
    if (status != VP8_STATUS_OK)
        return FAIL_DAMAGED(error, "WebP", "its pixels can't be decoded");
    const raster pixels = {.top_row = out->rgba,
                           .stride = out->stride,
                           .width = (size_t)frame->width,
                           .height = (size_t)frame->height,
                           .bits = 32,
                           .alpha = true,
                           .left = (size_t)frame->x_offset,
                           .top = (size_t)frame->y_offset};
    return raster_open(&pixels, scratch, opened, error);
}

mmt_status picture_open_webp(byte_span file, arena *scratch, picture *opened, mmt_error *error) {
    if (file.size < 12 || file.size - 8 < read_little(file.data + 4, 4))
        return FAIL_CUT_SHORT(error, "WebP");
    errno = 0;
    WebPDemuxer *parts = WebPDemux(&(WebPData){file.data, file.size});
    WebPIterator frame;
    mmt_status status;
    if (parts && WebPDemuxGetFrame(parts, 1, &frame)) {
        opened->width = WebPDemuxGetI(parts, WEBP_FF_CANVAS_WIDTH);
        opened->height = WebPDemuxGetI(parts, WEBP_FF_CANVAS_HEIGHT);
        opened->orientation = orientation_find(find_chunk(parts, "EXIF"), find_chunk(parts, "XMP "));
        status = decode_frame(&frame, scratch, opened, error);
        WebPDemuxReleaseIterator(&frame);
    } else {
        status =
            errno == ENOMEM ? FAIL_MEMORY(error) : FAIL_DAMAGED(error, "WebP", "its chunks can't be read");
    }
    WebPDemuxDelete(parts);
    return status;
}
