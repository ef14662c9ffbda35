/* What a picture with alpha is laid over. */
#pragma once

#include <stdint.h>

typedef struct backdrop {
    enum {
        BACKDROP_IF_NEEDED, /* alpha is dropped, unless that would leave a blank picture */
        BACKDROP_NONE,
        BACKDROP_COLOUR
    } rule;
    uint8_t colour[3];
} backdrop;
