#include "base/magic.h"

#define MAGIC(literal)                                                                                       \
    { (const uint8_t *)(literal), sizeof(literal) - 1 }

static const struct format {
    const char *name;
    size_t offset;
    byte_span magic;
    picture_format kind;
} formats[] = {
    {"JPEG", 0, MAGIC("\xff\xd8\xff"), PICTURE_JPEG},
    {"PNG", 0, MAGIC("\x89PNG"), PICTURE_PNG},
    {"WebP", 8, MAGIC("WEBP"), PICTURE_WEBP},
    {"GIF", 0, MAGIC("GIF8"), PICTURE_GIF},
    {"BMP", 0, MAGIC("BM"), PICTURE_BMP},
    {"AVIF", 4, MAGIC("ftypavi"), PICTURE_HEIF},
    {"HEIC", 4, MAGIC("ftyphe"), PICTURE_HEIF},
    {"HEIC or AVIF", 4, MAGIC("ftypmif1"), PICTURE_HEIF},
    {"HEIC or AVIF", 4, MAGIC("ftypmsf1"), PICTURE_HEIF},
    {"TIFF", 0, MAGIC("II*\0"), PICTURE_TIFF},
    {"TIFF", 0, MAGIC("II+\0"), PICTURE_TIFF},
    {"TIFF", 0, MAGIC("MM\0*"), PICTURE_TIFF},
    {"TIFF", 0, MAGIC("MM\0+"), PICTURE_TIFF},
    {CAMERA_RAW, 0, MAGIC("IIR"), PICTURE_NONE},
    {CAMERA_RAW, 0, MAGIC("MMOR"), PICTURE_NONE},
    {CAMERA_RAW, 0, MAGIC("IIU\0"), PICTURE_NONE},
    {CAMERA_RAW, 0, MAGIC("FUJIFILM"), PICTURE_NONE},
    {CAMERA_RAW, 4, MAGIC("ftypcrx"), PICTURE_NONE},
    {"a tar archive", 257, MAGIC("ustar"), PICTURE_NONE},
    {"JPEG XL", 0, MAGIC("\xff\x0a"), PICTURE_OTHER},
    {"JPEG XL", 4, MAGIC("JXL "), PICTURE_OTHER},
    {"JPEG 2000", 4, MAGIC("jP  "), PICTURE_OTHER},
    {"PDF", 0, MAGIC("%PDF"), PICTURE_NONE},
    {"HTML, SVG or XML", 0, MAGIC("<"), PICTURE_NONE},
    {"a Git LFS pointer", 0, MAGIC("version https://git-lfs"), PICTURE_NONE},
};

picture_format picture_format_of(byte_span start, const char **name) {
    for (const struct format *known = formats; known < formats + COUNT_OF(formats); known++)
        if (start.size >= known->offset + known->magic.size &&
            memcmp(start.data + known->offset, known->magic.data, known->magic.size) == 0) {
            *name = known->name;
            return known->kind;
        }
    const bool pnm = start.size > 2 && start.data[0] == 'P' && start.data[1] >= '1' && start.data[1] <= '7' &&
                     start.data[2] <= ' ';
    *name = pnm ? "PNM" : NULL;
    return pnm ? PICTURE_OTHER : PICTURE_NONE;
}
