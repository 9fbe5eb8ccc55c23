#include "difference.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

/* A NaN agrees only with a NaN, and an infinity only with the same one. */
static double
distance(double actual, double expected)
{
    if (isfinite(actual) && isfinite(expected))
        return fabs(actual - expected);
    return actual == expected || (isnan(actual) && isnan(expected)) ? 0 : INFINITY;
}

struct difference
find_difference(const float *actual, const float *expected, size_t count,
                struct tolerance tolerance)
{
    struct difference difference = {0};
    double at_worst = 0;

    for (size_t i = 0; i < count; i++) {
        if (actual[i] == expected[i])
            continue;

        double apart = distance(actual[i], expected[i]);
        bool is_wrong =
            isinf(apart) || apart > tolerance.absolute + tolerance.relative * fabsf(expected[i]);

        if (is_wrong && difference.wrong++ == 0)
            at_worst = 0;
        if (apart > at_worst && (is_wrong || !difference.wrong)) {
            at_worst = apart;
            difference.worst = i;
        }
        if (apart > difference.largest)
            difference.largest = apart;
        difference.sum += apart;
    }
    return difference;
}

const char *
place_text(const cudlaModuleTensorDescriptor *tensor, size_t index, char text[PLACE_TEXT_MAX])
{
    uint64_t row = index / tensor->w, channel = row / tensor->h;

    dls_format(text, PLACE_TEXT_MAX, "[%" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %" PRIu64 "]",
               channel / tensor->c, channel % tensor->c, row % tensor->h,
               (uint64_t)(index % tensor->w));
    return text;
}
