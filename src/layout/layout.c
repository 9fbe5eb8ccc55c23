/* SPDX-License-Identifier: MIT */
/*
 * dlashim/layout.h. A run of pixels passes through a tile that fits the first-level cache and has a
 * row for each channel. So conversions see contiguous elements, and the shuffling is done on the
 * narrow type.
 */
#include <dlashim/layout.h>

#include <float.h>
#include <string.h>

#include "base/float_state.h"
#include "convert.h"
#include "geometry.h"

#define ATOM 32 /* bytes in the widest pixel */

typedef uint16_t words __attribute__((vector_size(16)));
typedef uint8_t octets __attribute__((vector_size(16)));

#ifdef __clang__
#define SHUFFLE(type, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(type, a, b, ...) __builtin_shuffle(a, b, (type){__VA_ARGS__})
#endif

/* Interleaves row i with row i + count / 2. Done log2(count) times, that transposes. */
static inline __attribute__((always_inline)) void
zip(octets *rows, size_t count, size_t element)
{
    octets zipped[16];

#pragma GCC unroll 8
    for (size_t i = 0; i < count / 2; i++) {
        octets a = rows[i], b = rows[i + count / 2];

        if (element == 1) {
            zipped[2 * i] =
                SHUFFLE(octets, a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            zipped[2 * i + 1] =
                SHUFFLE(octets, a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
        } else {
            zipped[2 * i] = (octets)SHUFFLE(words, (words)a, (words)b, 0, 8, 1, 9, 2, 10, 3, 11);
            zipped[2 * i + 1] =
                (octets)SHUFFLE(words, (words)a, (words)b, 4, 12, 5, 13, 6, 14, 7, 15);
        }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++)
        rows[i] = zipped[i];
}

/* Loads `count` vectors, zips them `rounds` times, and stores them. */
static inline __attribute__((always_inline)) void
shuffle(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step, size_t count,
        size_t element, int rounds)
{
    octets rows[16];

#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++)
        memcpy(&rows[i], from + i * from_step, sizeof(octets));
#pragma GCC unroll 4
    for (int i = 0; i < rounds; i++)
        zip(rows, count, element);
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_step, &rows[i], sizeof(octets));
}

/* Moves `count` pixels between the tile and the buffer. The sizes are constants in each caller. */
static inline __attribute__((always_inline)) void
move(uint8_t *tile, uint8_t *pixels, size_t count, bool packing, size_t element, size_t lanes)
{
    const size_t group = sizeof(octets) / element, row = DLS_TILE_PIXELS * element,
                 pixel = lanes * element;
    const size_t rows = lanes < group ? lanes : group;
    const size_t step = lanes < group ? sizeof(octets) : pixel;
    size_t x =
        element == 2 && lanes == 16 ? dls_move_chw16_quickly(tile, pixels, count, packing) : 0;

    for (; element <= 2 && x + group <= count; x += group) {
        for (size_t lane = 0; lane < lanes; lane += rows) {
            uint8_t *apart = tile + lane * row + x * element,
                    *together = pixels + x * pixel + lane * element;

            if (packing)
                shuffle(together, step, apart, row, rows, element, __builtin_ctzll(rows));
            else
                shuffle(apart, row, together, step, rows, element, __builtin_ctzll(group));
        }
    }
    for (; x < count; x++) {
        for (size_t lane = 0; lane < lanes; lane++) {
            uint8_t *apart = tile + lane * row + x * element,
                    *together = pixels + x * pixel + lane * element;

            memcpy(packing ? together : apart, packing ? apart : together, element);
        }
    }
}

static void
move_pixels(const struct dls_geometry *shape, uint8_t *tile, uint8_t *pixels, size_t count,
            bool packing)
{
    /* Every pair that dls_geometry_of() gives, but for a single lane. */
#define SHAPES(X) X(1, 4) X(1, 8) X(1, 32) X(2, 4) X(2, 16) X(4, 2) X(4, 4) X(4, 8)
#define X(size, width)                                                                             \
    if (shape->element == (size) && shape->lanes == (width))                                       \
        move(tile, pixels, count, packing, size, width);
    SHAPES(X)
#undef X
}

struct conversion {
    struct dls_geometry shape;
    uint8_t type;
    float scale;
    bool packing;
    size_t plane; /* dense elements from one channel to the next */
};

/* Converts one row of `channels` channels, which share their pixels. */
static void
convert_row(const struct conversion *how, float *dense, uint8_t *pixels, size_t width,
            size_t channels)
{
    const struct dls_geometry *shape = &how->shape;
    size_t row = DLS_TILE_PIXELS * shape->element;
    uint8_t tile[DLS_TILE_PIXELS * ATOM];

    if (shape->lanes == 1) {
        if (how->packing)
            dls_encode(how->type, how->scale, dense, pixels, width);
        else
            dls_decode(how->type, how->scale, pixels, dense, width);
        return;
    }
    memset(tile + channels * row, 0, (shape->lanes - channels) * row);
    for (size_t x = 0; x < width; x += DLS_TILE_PIXELS) {
        size_t count = width - x < DLS_TILE_PIXELS ? width - x : DLS_TILE_PIXELS;

        for (size_t c = 0; how->packing && c < channels; c++)
            dls_encode(how->type, how->scale, dense + c * how->plane + x, tile + c * row, count);
        move_pixels(shape, tile, pixels + x * shape->lanes * shape->element, count, how->packing);
        for (size_t c = 0; !how->packing && c < channels; c++)
            dls_decode(how->type, how->scale, tile + c * row, dense + c * how->plane + x, count);
    }
}

static void
convert_all(const cudlaModuleTensorDescriptor *tensor, const struct conversion *how, float *dense,
            uint8_t *buffer)
{
    const struct dls_geometry *shape = &how->shape;
    size_t pixel = shape->lanes * shape->element, written = 0;
    /* Rows without padding make one long row. */
    size_t width = shape->line == tensor->w * pixel ? how->plane : tensor->w;

    for (size_t n = 0; n < tensor->n; n++) {
        for (size_t c = 0; c < tensor->c; c += shape->lanes) {
            size_t channels = tensor->c - c < shape->lanes ? tensor->c - c : shape->lanes;

            for (size_t y = 0; y * width < how->plane; y++) {
                size_t at = n * shape->batch + c / shape->lanes * shape->surface + y * shape->line;

                if (how->packing)
                    memset(buffer + written, 0, at - written);
                convert_row(how, dense + (n * tensor->c + c) * how->plane + y * width, buffer + at,
                            width, channels);
                written = at + width * pixel;
            }
        }
    }
    if (how->packing)
        memset(buffer + written, 0, tensor->size - written);
}

static cudlaStatus
convert(const cudlaModuleTensorDescriptor *tensor, float scale, float *dense, size_t count,
        void *buffer, size_t size, bool packing)
{
    struct conversion how = {.scale = scale, .packing = packing};

    if (!tensor || !dense || !buffer)
        return cudlaErrorInvalidParam;
    if (!dls_geometry_of(tensor, &how.shape))
        return cudlaErrorUnsupportedOperation;
    if (count != how.shape.count || size < tensor->size ||
        (dls_is_quantised(tensor) && !(scale > 0 && scale <= FLT_MAX)))
        return cudlaErrorInvalidParam;
    how.type = tensor->dataType;
    how.plane = tensor->h * tensor->w;

    struct dls_float_state callers = dls_float_state_reset();

    convert_all(tensor, &how, dense, buffer);
    dls_float_state_restore(&callers);
    return cudlaSuccess;
}

/* Both directions share one walk, which writes to only one side. */
cudlaStatus
dlashim_layout_pack(const cudlaModuleTensorDescriptor *tensor, float scale, const float *dense,
                    size_t count, void *buffer, size_t size)
{
    return convert(tensor, scale, (float *)dense, count, buffer, size, true);
}

cudlaStatus
dlashim_layout_unpack(const cudlaModuleTensorDescriptor *tensor, float scale, const void *buffer,
                      size_t size, float *dense, size_t count)
{
    return convert(tensor, scale, dense, count, (void *)buffer, size, false);
}
