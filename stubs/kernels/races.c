/* Judges an access against the last write and the last read of each of its words. */
#include "checks.h"

#include <stdlib.h>

static inline bool
is_ordered(const struct access *access, struct cell earlier)
{
    const struct checks *checks = access->warp->machine->checks;
    unsigned thread = access->cell.thread;

    /* An earlier block's shared memory is not this one's. */
    if (earlier.time < checks->block_start)
        return !access->site->shadow || earlier.time < checks->launch_floors[thread];
    if (earlier.time < checks->block_floors[thread / LANES] || earlier.thread == thread)
        return true;
    if (earlier.thread / LANES == thread / LANES && earlier.time < checks->warp_floors[thread])
        return true;
    return earlier.time < checks->launch_floors[thread] || checks->time == UINT32_MAX;
}

/*
 * A volatile flag is meant to be concurrent. But lanes that go through volatile shared memory side
 * by side, each at its own address, count on moving in step, which they need not do since Volta.
 */
static bool
counts_on_lockstep(const struct access *access, struct cell earlier)
{
    const struct frame *frame = access->warp->frame;
    unsigned lane = earlier.thread % LANES;

    return !access->site->shadow && earlier.manner <= MANNER_VOLATILE &&
           access->cell.manner <= MANNER_VOLATILE &&
           earlier.thread / LANES == access->warp->number && access->lanes >> lane & 1 &&
           operand_address(frame, access->instruction, lane) !=
               operand_address(frame, access->instruction, access->lane);
}

/*
 * A plain read beside atomic writes is how a compare-and-swap loop starts, and how a kernel skips
 * an atomic that would change nothing. So one side must be a plain write.
 */
static void
judge(const struct access *access, bool writes, struct cell earlier, bool earlier_writes)
{
    bool has_plain_write = (writes && access->cell.manner == MANNER_PLAIN) ||
                           (earlier_writes && earlier.manner == MANNER_PLAIN);

    if (has_plain_write || counts_on_lockstep(access, earlier))
        report_race(access, earlier, earlier_writes);
}

/* The reader's own fence is not asked for, since NVIDIA's samples do without it. */
static void
acquire(const struct access *access, struct cell write)
{
    struct checks *checks = access->warp->machine->checks;
    uint32_t *floor = &checks->launch_floors[access->cell.thread];
    bool is_live = access->site->shadow || write.time >= checks->block_start;

    if (!is_live || (access->cell.manner == MANNER_PLAIN && write.manner == MANNER_PLAIN))
        return;
    if (*floor <= write.time)
        *floor = write.time + 1;
    checks->has_acquired = true;
}

static inline void
read_word(const struct access *access, struct cell cell, struct cell write, struct cell *read)
{
    if (write.bytes & cell.bytes) {
        if (write.is_release)
            acquire(access, write);
        if (!write.is_common && !is_ordered(access, write))
            judge(access, false, write, true);
    }
    if (read && cell.manner <= MANNER_VOLATILE)
        *read = cell;
}

/* `read` may be NULL. */
static inline void
write_word(const struct access *access, struct cell cell, bool changes, struct cell *write,
           const struct cell *read)
{
    bool overlaps = write->bytes & cell.bytes;

    if (overlaps && write->is_release && cell.manner == MANNER_ATOMIC) {
        acquire(access, *write);
        cell.is_release = true;
    }

    bool is_beside_write = overlaps && !is_ordered(access, *write);

    /* A store of what is there already harms nobody, but it may still be a signal. */
    if (!changes && !(cell.is_release && cell.manner != MANNER_PLAIN)) {
        write->is_common |= is_beside_write;
        return;
    }
    if (is_beside_write && changes)
        judge(access, true, *write, true);
    if (changes && read && read->bytes & cell.bytes && !is_ordered(access, *read))
        judge(access, true, *read, false);
    *write = cell;
}

/* Makes the store, so that the next lane's is compared with it. Returns whether it changed
 * anything. */
static inline bool
store_early(uint8_t *bytes, const uint8_t *value, size_t size)
{
    bool changes = false;

    if (size == 4) {
        changes = memcmp(bytes, value, 4) != 0;
        memcpy(bytes, value, 4);
        return changes;
    }
    for (size_t i = 0; i < size; i++) {
        changes |= bytes[i] != value[i];
        bytes[i] = value[i];
    }
    return changes;
}

/* `writes` and `reads` are the cells of the access's first word. `reads` may be NULL. */
static inline void
check_words(const struct access *access, const uint8_t *value, struct cell *writes,
            struct cell *reads)
{
    size_t size = (size_t)access->instruction->size * access->instruction->count;
    size_t part = size < 4 ? size : 4;
    uint8_t *bytes = access->site->bytes + access->offset;
    struct cell cell = access->cell;

    cell.bytes = ((1U << part) - 1) << (access->site->base + access->offset) % 4;
    for (size_t i = 0; i < size; i += 4) {
        struct cell *read = reads ? &reads[i / 4] : NULL;

        if (value)
            write_word(access, cell, store_early(bytes + i, value + i, part), &writes[i / 4], read);
        else if (cell.manner == MANNER_ATOMIC)
            write_word(access, cell, true, &writes[i / 4], read);
        else
            read_word(access, cell, writes[i / 4], read);
    }
}

bool
race_check_shared(const struct access *access, const uint8_t *value)
{
    struct checks *checks = access->warp->machine->checks;
    size_t word = (size_t)(access->site->states + access->offset - checks->shared_states) / 4;

    check_words(access, value, &checks->shared_writes[word], &checks->shared_reads[word]);
    return true;
}

/* A read before the first write to its piece is not kept, so what is only read costs nothing. */
bool
race_check_global(const struct access *access, const uint8_t *value)
{
    struct shadow *shadow = access->site->shadow;
    uint64_t word = (access->site->base % 16 + access->offset) / 4;
    struct piece *piece = &shadow->pieces[word / PIECE_WORDS];
    bool writes = value || access->cell.manner == MANNER_ATOMIC;
    struct cell **needed = writes ? &piece->writes : &piece->reads;

    if (!writes && !piece->writes)
        return true;
    if (!*needed)
        *needed = calloc(PIECE_WORDS, sizeof(struct cell));
    if (!*needed)
        return false;
    shadow->is_written = true;
    word %= PIECE_WORDS;
    check_words(access, value, &piece->writes[word], piece->reads ? &piece->reads[word] : NULL);
    return true;
}
