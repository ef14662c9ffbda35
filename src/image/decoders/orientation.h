/* Which way up a picture is, as Pillow's exif_transpose finds it. */
#pragma once

#include "base/file.h"

/* 1 to 8. Either span may be empty. XMP counts only if EXIF has no such tag; what can't be read means 1. */
unsigned orientation_find(byte_span exif, byte_span xmp);
