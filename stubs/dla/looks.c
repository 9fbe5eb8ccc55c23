/*
 * Guesses whether an INT8 picture was stored wrongly.
 *
 * In a photograph, neighbouring pixels are alike. So if the bytes are much smoother when they are
 * read in another way than the tensor's, they were probably written in that way.
 */
#include "dla.h"

#include <stdlib.h>

#include "layout/geometry.h"

#define SMALLEST_SIDE 16
#define SAMPLED_ROWS 48
#define COLOURS 3

/* A way to read the bytes: how far apart their pixels, rows and channels lie. */
struct reading {
    size_t pixel, row, channel;
    bool is_unsigned;
};

/* Of the sampled values. */
struct sums {
    int64_t count, roughness, nonzero, at_limit;
    int least, most;
    bool varies; /* from place to place, and not only between channels */
};

bool
dla_may_be_picture(const cudlaModuleTensorDescriptor *tensor)
{
    struct dls_geometry geometry;

    return tensor->dataType == CUDLA_DATA_TYPE_INT8 && tensor->c != 2 && tensor->c <= 4 &&
           tensor->h >= SMALLEST_SIDE && tensor->w >= SMALLEST_SIDE &&
           dls_geometry_of(tensor, &geometry);
}

static int
value_at(const int8_t *bytes, size_t at, struct reading reading)
{
    return reading.is_unsigned ? (uint8_t)bytes[at] : bytes[at];
}

static struct sums
add_up(const cudlaModuleTensorDescriptor *tensor, const int8_t *bytes, struct reading reading)
{
    struct sums sums = {.least = UINT8_MAX, .most = INT8_MIN};

    for (size_t c = 0; c < tensor->c && c < COLOURS; c++) {
        int corner = value_at(bytes, c * reading.channel, reading);

        for (size_t y = 0; y + 1 < tensor->h; y += tensor->h / SAMPLED_ROWS + 1) {
            for (size_t x = 0; x + 1 < tensor->w; x++) {
                size_t at = c * reading.channel + y * reading.row + x * reading.pixel;
                int value = value_at(bytes, at, reading);

                sums.count++;
                sums.roughness += abs(value_at(bytes, at + reading.pixel, reading) - value);
                sums.roughness += abs(value_at(bytes, at + reading.row, reading) - value);
                sums.nonzero += value != 0;
                sums.at_limit += abs(value) >= INT8_MAX;
                sums.least = value < sums.least ? value : sums.least;
                sums.most = value > sums.most ? value : sums.most;
                sums.varies |= value != corner;
            }
        }
    }
    return sums;
}

/* No other reading here needs more bytes than the tensor's own. */
static enum dla_look
find_smoother_reading(const cudlaModuleTensorDescriptor *tensor, const int8_t *bytes,
                      struct reading own, const struct sums *sums)
{
    size_t row = tensor->w * own.pixel, plane = tensor->h * tensor->w;
    const struct {
        enum dla_look look;
        bool applies;
        int percent; /* how rough the tensor's own reading must be, against this one */
        struct reading reading;
    } others[] = {
        {DLA_LOOKS_UNSIGNED, true, 150, {own.pixel, own.row, own.channel, true}},
        {DLA_LOOKS_UNPADDED,
         own.row != row,
         200,
         {own.pixel, row, own.pixel > 1 ? 1 : plane, false}},
        {DLA_LOOKS_PACKED, tensor->c >= COLOURS, 200, {COLOURS, COLOURS * tensor->w, 1, false}},
        {DLA_LOOKS_PLANAR, own.pixel > 1, 200, {1, tensor->w, plane, false}},
    };
    enum dla_look look = DLA_LOOKS_SOUND;
    int64_t smoothest = sums->roughness;

    for (size_t i = 0; i < DLS_COUNT(others); i++) {
        if (!others[i].applies)
            continue;

        struct sums other = add_up(tensor, bytes, others[i].reading);

        /* A reading that falls mostly on padding or on a border is smooth for that reason alone. */
        if (!other.varies || 10 * other.nonzero < 9 * sums->nonzero)
            continue;
        if (other.roughness * others[i].percent < sums->roughness * 100 &&
            other.roughness < smoothest) {
            smoothest = other.roughness;
            look = others[i].look;
        }
    }
    return look;
}

enum dla_look
dla_look_at(const struct known_tensor *tensor, const int8_t *bytes)
{
    const cudlaModuleTensorDescriptor *descriptor = &tensor->descriptor;
    struct dls_geometry geometry;

    dls_geometry_of(descriptor, &geometry);

    struct reading own = {geometry.lanes, geometry.line, geometry.lanes > 1 ? 1 : geometry.surface,
                          false};
    struct sums sums = add_up(descriptor, bytes, own);

    if (4 * sums.at_limit > 3 * sums.count)
        return DLA_LOOKS_SATURATED;
    if (!sums.varies)
        return DLA_LOOKS_BLANK;
    /* With a scale near 1, such small values are what a mask should have. */
    if (sums.least >= -2 && sums.most <= 2)
        return tensor->scale < 0.25F ? DLA_LOOKS_UNSCALED : DLA_LOOKS_SOUND;
    return find_smoother_reading(descriptor, bytes, own, &sums);
}
