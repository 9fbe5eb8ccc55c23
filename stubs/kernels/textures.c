/* Reads textures, and reads and writes surfaces. Each texel is reached as a plain access would be.
 */
#include <inttypes.h>
#include <math.h>

#include "machine.h"

/* A filter's weights are in steps of one part in so many. */
#define WEIGHT_STEPS 256
/* A GPU cuts a normalised coordinate to fixed point, so a fifth of five texels is in the first. */
#define COORDINATE_STEPS 0x1p21
/* No texture is this wide, and the steps of a weight still fit in 64 bits. */
#define FAR 1e9

static const struct kernels_texture *
find_texture(struct warp *warp, const struct instruction *instruction, unsigned lane)
{
    struct machine *machine = warp->machine;
    const struct kernels_host *host = &machine->launch->host;
    uint64_t handle = operand_read(warp->frame, instruction, 0, lane);
    bool is_surface = instruction->effect == effect_surface;

    if (handle && handle == machine->texture_handle)
        return &machine->texture;
    if (!host->texture || !host->texture(host->data, handle, is_surface, &machine->texture)) {
        machine->result->cure = "create it first, and destroy it only after its last use";
        warp_fault(warp, instruction, lane, KERNELS_ILLEGAL_ADDRESS,
                   "0x%" PRIx64 " is no live %s object", handle,
                   is_surface ? "surface" : "texture");
        return NULL;
    }
    machine->texture_handle = handle;
    return &machine->texture;
}

/* NULL after a fault. */
static uint8_t *
reach(struct warp *warp, const struct instruction *instruction, unsigned lane, uint64_t address,
      unsigned size)
{
    struct instruction access = *instruction;

    access.space = SPACE_GLOBAL;
    access.size = (uint8_t)size;
    access.count = 1;
    return site_reach(warp, &access, lane, address, &warp->frame->sites[instruction->index]);
}

/* ---- Textures ---- */

/* Where a coordinate falls: on a texel, and so many steps of the way to the next. */
struct position {
    int64_t texel;
    int64_t steps;
};

static struct position
position_of(const struct kernels_texture *texture, uint32_t bits, uint32_t size)
{
    double coordinate = float_of_bits(bits);

    if (texture->normalises_coordinates)
        coordinate = floor(coordinate * COORDINATE_STEPS) / COORDINATE_STEPS * size;
    coordinate = isnan(coordinate) ? 0 : fmax(-FAR, fmin(coordinate, FAR));
    if (!texture->filters)
        return (struct position){(int64_t)floor(coordinate), 0};

    double steps = floor((coordinate - 0.5) * WEIGHT_STEPS + 0.5);
    double texel = floor(steps / WEIGHT_STEPS);

    return (struct position){(int64_t)texel, (int64_t)(steps - texel * WEIGHT_STEPS)};
}

/* Brings a texel's index into the texture, or gives -1 for the border. */
static int64_t
index_within(const struct kernels_texture *texture, unsigned axis, int64_t index)
{
    int64_t size = axis == 0 ? texture->width : texture->height;
    enum kernels_addressing addressing = texture->addressing[axis];

    if (index >= 0 && index < size)
        return index;
    if (addressing == KERNELS_BORDER)
        return -1;
    if (addressing == KERNELS_CLAMP || !texture->normalises_coordinates)
        return index < 0 ? 0 : size - 1;
    index = (index % (2 * size) + 2 * size) % (2 * size);
    if (index < size)
        return index;
    return addressing == KERNELS_WRAP ? index - size : 2 * size - 1 - index;
}

/* The bits of a channel's result. */
static uint32_t
convert(const struct kernels_texture *texture, const uint8_t *bytes)
{
    unsigned bits = 8U * texture->channel_size;
    uint32_t raw = 0;

    memcpy(&raw, bytes, texture->channel_size);
    if (texture->channel == KERNELS_FLOAT)
        return bits == 32 ? raw : bits_of_float((float)float_value(TYPE_F16, raw));

    bool is_signed = texture->channel == KERNELS_SIGNED;
    int64_t value = is_signed && raw >> (bits - 1) ? (int64_t)raw - ((int64_t)1 << bits) : raw;

    if (!texture->normalises_values)
        return (uint32_t)value;
    return bits_of_float(fmaxf(-1, (float)value / (float)low_bits(bits - is_signed)));
}

/* One lane's reading of a texture. */
struct sampling {
    struct warp *warp;
    const struct instruction *instruction;
    unsigned lane;
    const struct kernels_texture *texture;
};

/* Returns false after a fault. A channel that the texture lacks is left as it is. */
static bool
read_texel(const struct sampling *sampling, int64_t x, int64_t y, uint32_t channels[4])
{
    const struct kernels_texture *texture = sampling->texture;
    unsigned size = (unsigned)texture->channels * texture->channel_size;

    x = index_within(texture, 0, x);
    y = index_within(texture, 1, y);
    if (x < 0 || y < 0) {
        memcpy(channels, texture->border, texture->channels * sizeof(*channels));
        return true;
    }

    uint64_t address = texture->address + (uint64_t)y * texture->pitch + (uint64_t)x * size;
    const uint8_t *bytes =
        reach(sampling->warp, sampling->instruction, sampling->lane, address, size);

    for (size_t i = 0; bytes && i < texture->channels; i++)
        channels[i] = convert(texture, bytes + i * texture->channel_size);
    return bytes != NULL;
}

/* The four weights are whole steps, and add up to 1. A texel that has none is not read. */
static bool
filter(const struct sampling *sampling, struct position x, struct position y, uint32_t channels[4])
{
    int64_t far = (x.steps * y.steps + WEIGHT_STEPS / 2) / WEIGHT_STEPS;
    const int64_t weights[] = {WEIGHT_STEPS - x.steps - y.steps + far, x.steps - far, y.steps - far,
                               far};
    double sums[4] = {0};

    for (int corner = 0; corner < 4; corner++) {
        if (weights[corner] == 0)
            continue;
        if (!read_texel(sampling, x.texel + corner % 2, y.texel + corner / 2, channels))
            return false;
        for (size_t i = 0; i < sampling->texture->channels; i++)
            sums[i] += (double)weights[corner] * float_of_bits(channels[i]);
    }
    for (size_t i = 0; i < sampling->texture->channels; i++)
        channels[i] = bits_of_float((float)(sums[i] / WEIGHT_STEPS));
    return true;
}

static bool
sample(const struct sampling *sampling, uint32_t channels[4])
{
    const struct instruction *instruction = sampling->instruction;
    const struct kernels_texture *texture = sampling->texture;
    uint64_t place = operand_read(sampling->warp->frame, instruction, 1, sampling->lane);

    if (instruction->source_type == TYPE_S32)
        return read_texel(sampling, (int32_t)place, (int32_t)(place >> 32), channels);

    struct position x = position_of(texture, (uint32_t)place, texture->width);
    /* A row is read at y = 0, its upper edge, so a filter mixes in the border there. */
    uint32_t y_bits = instruction->variant ? (uint32_t)(place >> 32) : 0;
    struct position y = position_of(texture, y_bits, texture->height);

    if (texture->filters)
        return filter(sampling, x, y, channels);
    return read_texel(sampling, x.texel, y.texel, channels);
}

bool
effect_sample(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    while (lanes) {
        unsigned lane = lanes_take(&lanes);
        struct sampling sampling = {warp, instruction, lane, find_texture(warp, instruction, lane)};
        uint32_t channels[4] = {0};

        if (!sampling.texture || !sample(&sampling, channels))
            return false;
        for (size_t i = 0; i < DLS_COUNT(channels); i++)
            narrow_row(warp->frame, instruction->to[i])[lane] = channels[i];
    }
    return true;
}

/* ---- Surfaces, whose x is in bytes ---- */

static int64_t
clamp(int64_t value, int64_t highest)
{
    if (value > highest)
        value = highest;
    return value < 0 ? 0 : value;
}

/* Sets `*bytes` to those of the lane's access, or to NULL if it has none. False after a fault. */
static bool
reach_surface(struct warp *warp, const struct instruction *instruction, unsigned lane,
              uint8_t **bytes)
{
    const struct kernels_texture *surface = find_texture(warp, instruction, lane);

    if (!surface)
        return false;

    uint64_t place = operand_read(warp->frame, instruction, 1, lane);
    int64_t size = (int64_t)instruction->size * instruction->count;
    int64_t row_size = (int64_t)surface->width * surface->channels * surface->channel_size;
    int64_t x = clamp((int32_t)place, (row_size / size - 1) * size);
    int64_t y = clamp((int32_t)(place >> 32), (int64_t)surface->height - 1);
    bool is_inside = x == (int32_t)place && y == (int32_t)(place >> 32) && size <= row_size;

    *bytes = NULL;
    if (!is_inside && instruction->variant == BOUNDARY_ZERO)
        return true;
    if (!is_inside && instruction->variant == BOUNDARY_TRAP) {
        warp->machine->result->cure = "check the place, whose x is in bytes";
        return warp_fault(warp, instruction, lane, KERNELS_ILLEGAL_ADDRESS,
                          "byte %" PRId32 " of row %" PRId32 " is outside a surface of %" PRIu32
                          " rows of %" PRId64 " bytes",
                          (int32_t)place, (int32_t)(place >> 32), surface->height, row_size);
    }
    *bytes = reach(warp, instruction, lane,
                   surface->address + (uint64_t)y * surface->pitch + (uint64_t)x, (unsigned)size);
    return *bytes != NULL;
}

bool
effect_surface(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    const struct frame *frame = warp->frame;
    size_t size = instruction->size;

    while (lanes) {
        unsigned lane = lanes_take(&lanes);
        uint8_t *bytes;

        if (!reach_surface(warp, instruction, lane, &bytes))
            return false;
        for (unsigned i = 0; i < instruction->count; i++) {
            uint64_t value = 0;

            if (instruction->access == KERNELS_WRITE && bytes && i < 2) {
                value = operand_read(frame, instruction, 2 + i, lane);
                memcpy(bytes + instruction->offset + i * size, &value, size);
            } else if (instruction->access == KERNELS_READ) {
                if (bytes)
                    memcpy(&value, bytes + i * size, size);
                if (size == 8)
                    wide_row(frame, instruction->to[i])[lane] = value;
                else
                    narrow_row(frame, instruction->to[i])[lane] = (uint32_t)value;
            }
        }
    }
    return true;
}
