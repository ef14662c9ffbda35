/* Reads the file of one of transformers' image processors into settings. */
#pragma once

#include "settings/config.h"

/* A class of image processor. It decides what absent keys and a bare size mean. */
typedef struct processor_class {
    const char *name; /* before "ImageProcessor" or "FeatureExtractor"; NULL ends a list */
    bool crops;       /* it crops the centre, and then a bare size is the short side, not a square */
    const char
        *divisor; /* not NULL: pictures keep their proportions, with sides that are multiples of this */
    const char *size, *filter, *mean, *std;
    const char *crop_size; /* NULL where it is the size */
    bool square;           /* a bare size is a square, although it crops */
} processor_class;

/* The file may name any of `classes` that keeps proportions as `usual` does. If it names none, it is of the
 * `usual` class, or was written by hand if that is NULL. */
mmt_status processor_read(const config *from, const processor_class *usual, const processor_class *classes);
