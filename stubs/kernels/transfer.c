/*
 * Loads and stores.
 *
 * Nearly always, all the lanes of an instruction touch the same allocation as they did the last
 * time. Then one pass of vector code checks the bounds and alignment of them all, and notices if
 * they are consecutive or all the same. Anything else, every fault included, goes one lane at a
 * time through addresses.c.
 */
#include "vector.h"

#define INLINE static inline __attribute__((always_inline))

/* Where the lanes of one instruction are in a site. */
struct pattern {
    uint32_t offsets[LANES]; /* idle lanes repeat the first running one's */
    uint32_t lowest;
    uint32_t highest;
    bool is_consecutive; /* which implies that all lanes run */
};

/* Returns false if a running lane is not within 4 GiB above the site's base. */
INLINE bool
find_offsets(const struct frame *frame, const struct instruction *instruction, uint32_t lanes,
             const struct site *site, uint32_t *restrict offsets)
{
    uint64_t shift = instruction->offset - site->base;
    uint32_t too_far = 0;

    if (instruction->wide & 1) {
        const uint64_t *addresses = wide_row(frame, instruction->from[0]);

        FOR_EACH_LANE (lane) {
            uint64_t offset = addresses[lane] + shift;

            offsets[lane] = (uint32_t)offset;
            too_far |= (uint32_t)(offset >> 32) & lane_mask(lanes, lane);
        }
    } else {
        const uint32_t *addresses = narrow_row(frame, instruction->from[0]);

        FOR_EACH_LANE (lane)
            offsets[lane] = addresses[lane] + (uint32_t)shift;
    }
    return too_far == 0;
}

/* Returns false unless every running lane is inside the site, and aligned. */
INLINE bool
find_pattern(const struct frame *frame, const struct instruction *instruction, uint32_t lanes,
             const struct site *site, uint32_t first, struct pattern *pattern)
{
    uint32_t size = (uint32_t)instruction->size * instruction->count;
    uint32_t *offsets = pattern->offsets;
    uint32_t lowest = UINT32_MAX;
    uint32_t highest = 0;
    uint32_t varying_bits = 0;
    uint32_t gaps = 0;
    uint32_t next = first;

    if (!find_offsets(frame, instruction, lanes, site, offsets))
        return false;
    FOR_EACH_LANE (lane) {
        uint32_t difference = (offsets[lane] ^ first) & lane_mask(lanes, lane);
        uint32_t offset = first ^ difference;

        offsets[lane] = offset;
        varying_bits |= difference;
        gaps |= offset ^ next;
        next += size;
    }
    pattern->is_consecutive = lanes == ALL_LANES && gaps == 0 && next > first;
    if (varying_bits == 0) {
        lowest = first;
        highest = first;
    } else if (pattern->is_consecutive) {
        lowest = first;
        highest = next - size;
    } else {
        FOR_EACH_LANE (lane) {
            lowest = SMALLER(lowest, offsets[lane]);
            highest = LARGER(highest, offsets[lane]);
        }
    }
    pattern->lowest = lowest;
    pattern->highest = highest;
    return (uint64_t)highest + size <= site->size &&
           ((varying_bits | (first + site->base)) & (size - 1)) == 0;
}

INLINE void
mark_pattern(const struct site *site, const struct pattern *pattern, uint32_t lanes, uint32_t size)
{
    if (pattern->is_consecutive) {
        footprint_mark(site, pattern->lowest, (uint64_t)size * LANES);
        return;
    }
    if (pattern->lowest == pattern->highest)
        lanes = UINT32_C(1) << lanes_first(lanes);
    if (size > 8) {
        while (lanes)
            footprint_mark(site, pattern->offsets[lanes_take(&lanes)], size);
        return;
    }

    /* An aligned access of up to 8 bytes has all its marks in one byte. */
    uint8_t *marks = site->marks;
    uint64_t skew = site->base % 64;
    unsigned bits = (1u << size) - 1;

    span_widen(site->span, pattern->lowest, (uint64_t)pattern->highest + size);
    while (lanes) {
        uint64_t at = pattern->offsets[lanes_take(&lanes)] + skew;

        marks[at / 8] |= (uint8_t)(bits << at % 8);
    }
}

/* Checks and records the access of every lane. Returns false if it must go lane by lane. */
INLINE bool
locate(struct warp *warp, const struct instruction *instruction, uint32_t lanes, struct site *site,
       struct pattern *pattern)
{
    const struct frame *frame = warp->frame;
    uint64_t address = operand_address(frame, instruction, lanes_first(lanes));

    /* A site in local memory is never kept, since it belongs to one frame. */
    if (address - site->base >= site->size || site->lane_stride != 0) {
        if (!site_find(warp, instruction, address, site))
            return false;
    }
    if (!find_pattern(frame, instruction, lanes, site, (uint32_t)(address - site->base), pattern))
        return false;
    if (site->marks)
        mark_pattern(site, pattern, lanes, (uint32_t)instruction->size * instruction->count);
    if (site->lane_stride != 0) {
        uint32_t stride = site->lane_stride;

        FOR_EACH_LANE (lane)
            pattern->offsets[lane] += lane * stride;
        pattern->is_consecutive = false;
        pattern->highest = UINT32_MAX;
    }
    return true;
}

/* In these functions `size` is a constant once they are inlined. */
INLINE void
load_one(void *row, unsigned lane, const uint8_t *bytes, unsigned size)
{
    if (size == 8)
        ((uint64_t *)row)[lane] = *(const uint64_t *)bytes;
    else if (size == 4)
        ((uint32_t *)row)[lane] = *(const uint32_t *)bytes;
    else if (size == 2)
        ((uint32_t *)row)[lane] = *(const uint16_t *)bytes;
    else
        ((uint32_t *)row)[lane] = *bytes;
}

INLINE void
store_one(const void *row, unsigned lane, uint8_t *bytes, unsigned size)
{
    if (size == 8)
        *(uint64_t *)bytes = ((const uint64_t *)row)[lane];
    else if (size == 4)
        *(uint32_t *)bytes = ((const uint32_t *)row)[lane];
    else if (size == 2)
        *(uint16_t *)bytes = (uint16_t)((const uint32_t *)row)[lane];
    else
        *bytes = (uint8_t)((const uint32_t *)row)[lane];
}

INLINE void
load_row(void *row, const uint8_t *bytes, const struct pattern *pattern, uint32_t lanes,
         unsigned size)
{
    if (pattern->is_consecutive) {
        bytes += pattern->lowest;
        FOR_EACH_LANE (lane)
            load_one(row, lane, bytes + (size_t)lane * size, size);
    } else if (pattern->lowest == pattern->highest && size <= 4) {
        uint32_t *values = row;
        uint32_t value;

        load_one(&value, 0, bytes + pattern->lowest, size);
        FOR_EACH_LANE (lane)
            values[lane] ^= (values[lane] ^ value) & lane_mask(lanes, lane);
    } else if (lanes == ALL_LANES) {
        for (unsigned lane = 0; lane < LANES; lane++)
            load_one(row, lane, bytes + pattern->offsets[lane], size);
    } else {
        while (lanes) {
            unsigned lane = lanes_take(&lanes);

            load_one(row, lane, bytes + pattern->offsets[lane], size);
        }
    }
}

INLINE void
store_row(const void *row, uint8_t *bytes, const struct pattern *pattern, uint32_t lanes,
          unsigned size)
{
    if (pattern->is_consecutive) {
        bytes += pattern->lowest;
        FOR_EACH_LANE (lane)
            store_one(row, lane, bytes + (size_t)lane * size, size);
        return;
    }
    while (lanes) {
        unsigned lane = lanes_take(&lanes);

        store_one(row, lane, bytes + pattern->offsets[lane], size);
    }
}

static bool
transfer_each_lane(struct warp *warp, const struct instruction *instruction, uint32_t lanes,
                   bool is_store)
{
    const struct frame *frame = warp->frame;
    struct site *site = &frame->sites[instruction->index];
    unsigned size = instruction->size;

    while (lanes) {
        unsigned lane = lanes_take(&lanes);
        uint64_t address = operand_address(frame, instruction, lane);
        uint8_t *bytes = site_reach(warp, instruction, lane, address, site);

        if (!bytes)
            return false;
        for (size_t i = 0; i < instruction->count; i++) {
            if (is_store)
                store_one(frame->rows + instruction->from[1 + i], lane, bytes + i * size, size);
            else
                load_one(frame->rows + instruction->to[i], lane, bytes + i * size, size);
        }
    }
    return true;
}

bool
VECTOR_NAME(load)(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    const struct frame *frame = warp->frame;
    struct site *site = &frame->sites[instruction->index];
    struct pattern pattern;

    if (instruction->access == KERNELS_ATOMIC_READ)
        warp->polled = true;
    if (!locate(warp, instruction, lanes, site, &pattern))
        return transfer_each_lane(warp, instruction, lanes, false);
    if (instruction->count > 1)
        pattern.is_consecutive = false;
    for (size_t i = 0; i < instruction->count; i++) {
        void *row = frame->rows + instruction->to[i];
        const uint8_t *bytes = site->bytes + i * instruction->size;

        if (instruction->size == 4)
            load_row(row, bytes, &pattern, lanes, 4);
        else if (instruction->size == 1)
            load_row(row, bytes, &pattern, lanes, 1);
        else if (instruction->size == 2)
            load_row(row, bytes, &pattern, lanes, 2);
        else
            load_row(row, bytes, &pattern, lanes, 8);
    }
    return true;
}

bool
VECTOR_NAME(store)(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    const struct frame *frame = warp->frame;
    struct site *site = &frame->sites[instruction->index];
    struct pattern pattern;

    if (!locate(warp, instruction, lanes, site, &pattern))
        return transfer_each_lane(warp, instruction, lanes, true);
    if (instruction->count > 1)
        pattern.is_consecutive = false;
    for (size_t i = 0; i < instruction->count; i++) {
        const void *row = frame->rows + instruction->from[1 + i];
        uint8_t *bytes = site->bytes + i * instruction->size;

        if (instruction->size == 4)
            store_row(row, bytes, &pattern, lanes, 4);
        else if (instruction->size == 1)
            store_row(row, bytes, &pattern, lanes, 1);
        else if (instruction->size == 2)
            store_row(row, bytes, &pattern, lanes, 2);
        else
            store_row(row, bytes, &pattern, lanes, 8);
    }
    return true;
}
