/*
 * An input as a picture. The PNG is not compressed, so that the command still needs only the C
 * library, as it must on a board.
 */
#include "walk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <dlashim/layout.h>

#include "formats/hash.h"
#include "layout/geometry.h"

#define STORED_BLOCK_MAX 65535
#define ADLER_MODULUS 65521

struct png {
    uint8_t *bytes; /* owned, with room for all */
    size_t size;
};

static void
put_bytes(struct png *png, const void *bytes, size_t size)
{
    memcpy(png->bytes + png->size, bytes, size);
    png->size += size;
}

static void
put_word(struct png *png, size_t word)
{
    for (int shift = 24; shift >= 0; shift -= 8)
        png->bytes[png->size++] = (uint8_t)(word >> shift);
}

/* Returns where the part that its checksum covers starts. */
static size_t
open_chunk(struct png *png, const char *type)
{
    put_word(png, 0);
    put_bytes(png, type, 4);
    return png->size - 4;
}

static void
close_chunk(struct png *png, size_t start)
{
    put_word(&(struct png){png->bytes, start - 4}, png->size - start - 4);
    put_word(png, crc32_of(png->bytes + start, png->size - start));
}

/* A zlib stream of stored blocks. */
static void
put_stream(struct png *png, const uint8_t *bytes, size_t size)
{
    uint32_t sum = 1, sum_of_sums = 0;

    put_bytes(png, "\x78\x01", 2);
    for (size_t at = 0; at < size; at += STORED_BLOCK_MAX) {
        size_t length = size - at < STORED_BLOCK_MAX ? size - at : STORED_BLOCK_MAX;
        const uint8_t head[] = {at + length == size, (uint8_t)length, (uint8_t)(length >> 8),
                                (uint8_t)~length, (uint8_t)(~length >> 8)};

        put_bytes(png, head, sizeof(head));
        put_bytes(png, bytes + at, length);
    }
    for (size_t i = 0; i < size; i++) {
        sum = (sum + bytes[i]) % ADLER_MODULUS;
        sum_of_sums = (sum_of_sums + sum) % ADLER_MODULUS;
    }
    put_word(png, sum_of_sums << 16 | sum);
}

/* Each row starts with a zero, for "no filter". The items of a batch lie one below the other. */
static void
paint_rows(const cudlaModuleTensorDescriptor *tensor, const float *dense, uint8_t *rows)
{
    size_t plane = tensor->h * tensor->w;
    float black = 0, white = 0;

    for (size_t i = 0; i < dls_count_values(tensor); i++) {
        black = isfinite(dense[i]) && dense[i] < black ? dense[i] : black;
        white = isfinite(dense[i]) && dense[i] > white ? dense[i] : white;
    }
    for (size_t y = 0; y < tensor->n * tensor->h; y++) {
        const float *row = dense + y / tensor->h * tensor->c * plane + y % tensor->h * tensor->w;

        *rows++ = 0;
        for (size_t i = 0; i < tensor->w * tensor->c; i++) {
            float share = (row[i % tensor->c * plane + i / tensor->c] - black) / (white - black);

            /* Each of the 256 shades gets an equal part of the range. */
            *rows++ = share >= 0 && share <= 1 ? (uint8_t)(share * 255.99F) : 0;
        }
    }
}

static bool
write_png(const char *path, const cudlaModuleTensorDescriptor *tensor, const float *dense)
{
    const size_t frame_size = 128; /* of all but the rows and their blocks' heads */
    const uint8_t kind[] = {8, tensor->c == 1 ? 0 : 2, 0, 0,
                            0}; /* 8 bits of grey, or of each colour */
    size_t size = tensor->n * tensor->h * (1 + tensor->w * tensor->c);
    uint8_t *rows = allocate(size, 1);
    struct png png = {allocate(frame_size + size + size / 8192, 1), 0};

    paint_rows(tensor, dense, rows);
    put_bytes(&png, "\x89PNG\r\n\x1a\n", 8);

    size_t chunk = open_chunk(&png, "IHDR");

    put_word(&png, tensor->w);
    put_word(&png, tensor->n * tensor->h);
    put_bytes(&png, kind, sizeof(kind));
    close_chunk(&png, chunk);
    chunk = open_chunk(&png, "IDAT");
    put_stream(&png, rows, size);
    close_chunk(&png, chunk);
    close_chunk(&png, open_chunk(&png, "IEND"));

    bool is_written = write_file(path, png.bytes, png.size);

    free(png.bytes);
    free(rows);
    return is_written;
}

bool
write_picture(const char *path, const cudlaModuleTensorDescriptor *tensor, const uint8_t *bytes)
{
    cudlaModuleTensorDescriptor colours = *tensor;
    struct dls_geometry geometry;

    /* A fourth channel is mostly padding. */
    if (colours.c == 4)
        colours.c = 3;
    if ((colours.c != 1 && colours.c != 3) || colours.h < 2 || colours.w < 2 ||
        !dls_geometry_of(&colours, &geometry))
        return true;

    float *dense = allocate(geometry.count, sizeof(*dense));

    dlashim_layout_unpack(&colours, 1, bytes, colours.size, dense, geometry.count);

    bool is_written = write_png(path, &colours, dense);

    free(dense);
    return is_written;
}
