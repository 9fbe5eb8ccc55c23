/*
 * The short way through the checks, which nearly every access takes: a load from what the launch
 * only reads, or a plain access to a word that no other thread has touched since the last barrier.
 */
#include "checks.h"

#define INLINE static inline __attribute__((always_inline))

/* A search for the pattern costs about as much as a load for each so many bytes. */
#define BYTES_PER_LOAD 1024
#define SAMPLE 8

/* A run that counts has a sample in it, or else is a whole small allocation. */
static bool
may_have_fresh(const struct machine *machine, const struct site *site)
{
    const uint8_t *places = machine->checks->fresh_places;

    if (site->size < UINT64_C(2) * SAMPLE)
        return true;
    for (uint64_t at = 1; at + 2 < site->size; at += SAMPLE / 2) {
        size_t place = places[site->bytes[at]];

        if (place && places[site->bytes[at + 1]] == place % machine->checks->fresh_size + 1 &&
            is_fresh_memory(machine, site, at, 4))
            return true;
    }
    return false;
}

/* Whether no load from the site's global memory can find anything, for now. */
static bool
is_quiet(const struct machine *machine, const struct site *site)
{
    struct shadow *shadow = site->shadow;

    if (!shadow->is_searched && ++shadow->loads > site->size / BYTES_PER_LOAD) {
        shadow->is_searched = true;
        shadow->has_fresh = may_have_fresh(machine, site);
    }
    return shadow->is_searched && !shadow->has_fresh && !shadow->is_written;
}

/* What one instruction needs, taken out of memory once. */
struct words {
    struct cell cell;
    uint32_t block_start, floor;
};

INLINE bool
is_settled(struct words words, struct cell earlier, bool is_shared)
{
    if (earlier.time < words.block_start)
        return is_shared || earlier.time == 0;
    return !earlier.is_release &&
           (earlier.time < words.floor || earlier.thread == words.cell.thread);
}

INLINE uint32_t
check_words(const struct access *access, bool is_shared, bool writes)
{
    const struct instruction *instruction = access->instruction;
    const struct frame *frame = access->warp->frame;
    const struct checks *checks = access->warp->machine->checks;
    const struct site site = *access->site;
    const uint32_t *values = narrow_row(frame, instruction->from[1]);
    const uint32_t all_written = BYTE_WRITTEN * UINT32_C(0x01010101);
    struct words words = {access->cell, checks->block_start,
                          checks->block_floors[access->warp->number]};
    size_t first_word =
        is_shared ? (size_t)(site.states - checks->shared_states) / 4 : site.base % 16 / 4;
    struct piece piece = {checks->shared_writes, checks->shared_reads};
    unsigned first_thread = access->warp->number * LANES;
    uint32_t left = access->lanes;

    words.cell.bytes = 0xf;
    for (; left; left &= left - 1) {
        unsigned lane = lanes_first(left);
        uint64_t offset = operand_address(frame, instruction, lane) - site.base;
        size_t word = first_word + offset / 4;
        uint32_t states = all_written;
        uint32_t old;

        if (offset >= site.size / 4 * 4 || offset % 4 != 0)
            break;
        if (is_shared) {
            memcpy(&states, site.states + offset, sizeof(states));
        } else {
            piece = site.shadow->pieces[word / PIECE_WORDS];
            word %= PIECE_WORDS;
        }
        words.cell.thread = first_thread + lane;
        if (!piece.writes || !is_settled(words, piece.writes[word], is_shared))
            break;
        if (!writes) {
            if (states != all_written)
                break;
            piece.reads[word] = words.cell;
            continue;
        }
        if ((states != all_written && states != BYTE_UNWRITTEN) ||
            (piece.reads && !is_settled(words, piece.reads[word], is_shared)))
            break;
        if (is_shared)
            memcpy(site.states + offset, &all_written, sizeof(all_written));
        memcpy(&old, site.bytes + offset, sizeof(old));
        memcpy(site.bytes + offset, &values[lane], sizeof(old));
        if (old != values[lane])
            piece.writes[word] = words.cell;
    }
    return left;
}

static bool
are_all_within(const struct access *access)
{
    const struct frame *frame = access->warp->frame;
    const uint64_t *addresses = wide_row(frame, access->instruction->from[0]);
    uint64_t shift = access->instruction->offset - access->site->base;
    uint32_t lanes = access->lanes;

    /* Lanes that stray into another allocation between these two are rare, and go unchecked. */
    return addresses[lanes_first(lanes)] + shift < access->site->size &&
           addresses[LANES - 1 - __builtin_clz(lanes)] + shift < access->site->size;
}

uint32_t
check_quickly(const struct access *access)
{
    const struct instruction *instruction = access->instruction;
    const struct site *site = access->site;
    bool writes = instruction->access == KERNELS_WRITE;

    if (access->cell.manner != MANNER_PLAIN || access->cell.is_release || site->lane_stride != 0)
        return access->lanes;
    if (site->shadow && !writes) {
        bool is_done = instruction->wide & 1 && is_quiet(access->warp->machine, site) &&
                       are_all_within(access);

        return is_done ? 0 : access->lanes;
    }
    if (instruction->size != 4 || instruction->count != 1 || instruction->wide & 2 ||
        instruction->flags & FLAG_ASYNCHRONOUS || site->base % 4 != 0)
        return access->lanes;
    if (site->shadow)
        return check_words(access, false, true);
    if (!site->states)
        return access->lanes;
    return writes ? check_words(access, true, true) : check_words(access, true, false);
}
