/* How far one tensor's values are from another's. */
#pragma once

#include <stddef.h>

#include <cudla.h>

/* A value agrees if it is within absolute + relative * |expected|. */
struct tolerance {
    double absolute, relative;
};

/* Of each part, for FP16: about its own rounding. */
#define USUAL_TOLERANCE 1e-3

struct difference {
    size_t wrong; /* how many are outside the tolerance */
    size_t worst; /* the place of the furthest of those, or else of the furthest of all */
    double largest, sum;
};

struct difference find_difference(const float *actual, const float *expected, size_t count,
                                  struct tolerance tolerance);

/* Such as "[0, 2, 17, 5]", for a dense element's place. Returns `text`. */
#define PLACE_TEXT_MAX 96
const char *place_text(const cudlaModuleTensorDescriptor *tensor, size_t index,
                       char text[PLACE_TEXT_MAX]);
