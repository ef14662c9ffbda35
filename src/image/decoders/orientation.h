/* Which way up a picture is, as Pillow's exif_transpose finds it. */
#pragma once

#include "base/file.h"

/* 1 to 8. Either span may be empty. XMP counts only if EXIF has no such tag; what can't be read means 1. */
unsigned orientation_find(byte_span exif, byte_span xmp);

/* Looks in the first directory of a TIFF file, which EXIF is too. Of two such tags the later wins. *value is
 * its first integer, or 0 if the entry itself holds none. */
bool tiff_find_tag(byte_span tiff, uint32_t tag, uint32_t *value);
