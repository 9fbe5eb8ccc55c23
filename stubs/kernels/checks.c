/* The state of the checks, and what they do at each access to memory. */
#include "checks.h"

#include <stdlib.h>

#define EACH_BYTE(state) ((state)*UINT32_C(0x01010101))

/* ---- A launch and its blocks ---- */

bool
checks_begin(struct machine *machine)
{
    const char *fresh = machine->launch->fresh;
    size_t words = machine->shared_end / 4 + 1;
    struct checks *checks = calloc(1, sizeof(*checks));

    if (!checks)
        return result_no_memory(machine->result);
    machine->checks = checks;
    checks->shared_writes = calloc(words, sizeof(struct cell));
    checks->shared_reads = calloc(words, sizeof(struct cell));
    checks->shared_states = calloc(words, 4);
    checks->places = calloc(1, sizeof(*checks->places));
    checks->place_count = 1;
    for (; fresh && fresh[checks->fresh_size]; checks->fresh_size++)
        checks->fresh_places[(uint8_t)fresh[checks->fresh_size]] =
            (uint8_t)(checks->fresh_size + 1);
    if (!checks->shared_writes || !checks->shared_reads || !checks->shared_states ||
        !checks->places)
        return result_no_memory(machine->result);
    return true;
}

void
checks_end(struct machine *machine)
{
    struct checks *checks = machine->checks;

    if (!checks)
        return;
    free(checks->block_starts);
    free(checks->shared_writes);
    free(checks->shared_reads);
    free(checks->shared_states);
    free(checks->copies);
    free(checks->places);
    free(checks);
}

static void
reset_shared_states(const struct machine *machine)
{
    const struct kernels_kernel *kernel = machine->kernel;
    uint8_t *states = machine->checks->shared_states;

    memset(states, BYTE_WRITTEN, SHARED_RESERVED);
    memset(states + SHARED_RESERVED, BYTE_GAP, machine->shared_end - SHARED_RESERVED);
    for (uint32_t i = 0; i < kernel->shared_count; i++)
        memset(states + kernel->shared[i].address, BYTE_UNWRITTEN,
               kernel->shared[i].variable->facts.size);
    if (machine->launch->dynamic_shared)
        memset(states + kernel->dynamic_address, BYTE_UNWRITTEN, machine->launch->dynamic_shared);
}

bool
checks_begin_block(struct machine *machine)
{
    struct checks *checks = machine->checks;
    size_t count = checks->block_count;

    /* The array doubles whenever its length is a power of two. */
    if ((count & (count - 1)) == 0) {
        uint32_t *grown = realloc(checks->block_starts, (2 * count + 1) * sizeof(*grown));

        if (!grown)
            return result_no_memory(machine->result);
        checks->block_starts = grown;
    }
    checks->block_start = time_advance(checks);
    checks->block_starts[checks->block_count++] = checks->block_start;
    if (checks->has_acquired)
        memset(checks->launch_floors, 0, sizeof(checks->launch_floors));
    checks->has_acquired = false;
    checks->has_fenced = false;
    checks->copy_count = 0;
    reset_shared_states(machine);
    return true;
}

struct shadow *
shadow_new(uint64_t size)
{
    size_t count = size / 4 / PIECE_WORDS + 2;
    struct shadow *shadow = calloc(1, sizeof(*shadow) + count * sizeof(*shadow->pieces));

    if (shadow)
        shadow->piece_count = count;
    return shadow;
}

void
shadow_free(struct shadow *shadow)
{
    for (size_t i = 0; shadow && shadow->is_written && i < shadow->piece_count; i++) {
        free(shadow->pieces[i].writes);
        free(shadow->pieces[i].reads);
    }
    free(shadow);
}

/* ---- Asynchronous copies. Each is made at once, but counts only from its thread's wait. ---- */

static bool
add_copy(struct checks *checks, const struct access *access, uint32_t size)
{
    uint32_t thread = access->cell.thread;

    if (checks->copy_count == checks->copy_capacity) {
        size_t capacity = 2 * checks->copy_capacity + 64;
        struct pending_copy *grown = realloc(checks->copies, capacity * sizeof(*grown));

        if (!grown)
            return false;
        checks->copies = grown;
        checks->copy_capacity = capacity;
    }
    checks->copies[checks->copy_count++] = (struct pending_copy){
        .thread = thread,
        .group = checks->groups[thread],
        .offset = (uint32_t)(access->site->states + access->offset - checks->shared_states),
        .size = size,
    };
    memset(access->site->states + access->offset, BYTE_PENDING, size);
    return true;
}

void
checks_await_copies(struct warp *warp, uint32_t lanes, uint32_t groups_left)
{
    struct checks *checks = warp->machine->checks;

    for (size_t i = checks->copy_count; i-- > 0;) {
        struct pending_copy copy = checks->copies[i];

        if (copy.thread / LANES != warp->number || !(lanes >> copy.thread % LANES & 1) ||
            checks->groups[copy.thread] - copy.group <= groups_left)
            continue;
        memset(checks->shared_states + copy.offset, BYTE_WRITTEN, copy.size);
        for (uint32_t at = copy.offset; at < copy.offset + copy.size; at += 4)
            checks->shared_writes[at / 4].time = checks->time;
        checks->copies[i] = checks->copies[--checks->copy_count];
    }
}

/* ---- Accesses ---- */

static bool
is_shared(const struct site *site)
{
    return site->states && site->lane_stride == 0;
}

static uint8_t *
states_of(const struct access *access)
{
    return access->site->states + (size_t)access->lane * access->site->lane_stride + access->offset;
}

static bool
is_all_written(const uint8_t *states, size_t size)
{
    uint32_t word;

    if (size != sizeof(word))
        return states[0] == BYTE_WRITTEN && states[size - 1] == BYTE_WRITTEN;
    memcpy(&word, states, sizeof(word));
    return word == EACH_BYTE(BYTE_WRITTEN);
}

static void
note_origin(const struct access *access, enum origin origin)
{
    struct source_place *place = &access->warp->machine->checks->places[access->cell.place];

    if (place->origin != ORIGIN_NONE)
        return;
    place->origin = origin;
    place->memory = *access->site;
    place->offset = access->offset;
}

/* The state of an element of shared or local memory. One that is partly written counts as written.
 */
static enum byte_state
read_state(const struct access *access, const uint8_t *states)
{
    size_t size = access->instruction->size;

    if (memchr(states, BYTE_PENDING, size)) {
        report_pending(access);
        return BYTE_WRITTEN;
    }
    if (memchr(states, BYTE_WRITTEN, size))
        return BYTE_WRITTEN;
    if (states[0] == BYTE_GAP)
        note_origin(access, ORIGIN_GAP);
    else
        note_origin(access, is_shared(access->site) ? ORIGIN_SHARED : ORIGIN_LOCAL);
    return states[0] == BYTE_COMPUTED ? BYTE_COMPUTED : BYTE_UNWRITTEN;
}

static inline enum byte_state
element_state(const struct access *access, size_t element)
{
    const struct machine *machine = access->warp->machine;
    const struct site *site = access->site;
    size_t size = access->instruction->size;
    uint64_t offset = access->offset + element * size;

    if (site->states) {
        const uint8_t *states = states_of(access) + element * size;

        return is_all_written(states, size) ? BYTE_WRITTEN : read_state(access, states);
    }
    if (!site->shadow || !machine->checks->fresh_places[site->bytes[offset]] ||
        !is_fresh_memory(machine, site, offset, size))
        return BYTE_WRITTEN;
    note_origin(access, ORIGIN_GLOBAL);
    return BYTE_UNWRITTEN;
}

static inline bool
check_races(const struct access *access, const uint8_t *value)
{
    if (access->site->shadow)
        return race_check_global(access, value);
    return !is_shared(access->site) || race_check_shared(access, value);
}

/* Adds the lane to the taints of those elements that are not written. */
static inline bool
check_load(const struct access *access, struct taint *taints)
{
    const struct site *site = access->site;

    for (size_t i = 0; i < access->instruction->count; i++) {
        enum byte_state state = element_state(access, i);

        if (state == BYTE_WRITTEN)
            continue;
        taints[i].lanes |= UINT32_C(1) << access->lane;
        taints[i].computed |= (uint32_t)(state == BYTE_COMPUTED) << access->lane;
        taints[i].place = access->cell.place;
    }
    /* Most kernels never write what they read. */
    if (site->shadow && !site->shadow->is_written)
        return true;
    return check_races(access, NULL);
}

static inline void
mark_written(const struct access *access, size_t size)
{
    uint8_t *states = states_of(access);

    if (size <= 4 && is_all_written(states, size))
        return;
    if (states[0] == BYTE_GAP || states[size - 1] == BYTE_GAP)
        report_overrun(access);
    if (size == 4)
        memset(states, BYTE_WRITTEN, 4);
    else
        memset(states, BYTE_WRITTEN, size);
}

static void
store_taints(const struct access *access)
{
    const struct instruction *instruction = access->instruction;

    for (size_t i = 0; i < instruction->count; i++) {
        struct taint taint = taint_of(access->warp->frame, instruction->from[1 + i]);
        bool is_computed = taint.computed >> access->lane & 1;

        if (!(taint.lanes >> access->lane & 1))
            continue;
        if (access->site->states)
            memset(states_of(access) + i * instruction->size,
                   is_computed ? BYTE_COMPUTED : BYTE_UNWRITTEN, instruction->size);
        else
            report_unwritten(access->warp, instruction, access->lane, taint.place,
                             is_computed ? USE_RESULT : USE_COPY, access->site);
    }
}

static inline bool
check_store(const struct access *access)
{
    const struct instruction *instruction = access->instruction;
    const struct frame *frame = access->warp->frame;
    size_t size = (size_t)instruction->size * instruction->count;
    uint8_t value[16 + sizeof(uint64_t)];

    for (unsigned i = 0; i < instruction->count; i++) {
        uint64_t element = operand_read(frame, instruction, 1 + i, access->lane);

        memcpy(value + (size_t)i * instruction->size, &element, sizeof(element));
    }
    if (access->site->states)
        mark_written(access, size);
    if (frame->has_taint)
        store_taints(access);
    if (!check_races(access, value))
        return false;
    if (instruction->flags & FLAG_ASYNCHRONOUS && access->site->states)
        return add_copy(access->warp->machine->checks, access, (uint32_t)size);
    return true;
}

static bool
check_atomic(const struct access *access)
{
    const struct instruction *instruction = access->instruction;
    struct taint operand = taint_of(access->warp->frame, instruction->from[1]);
    /* A swap may be of a whole word for the sake of one byte. */
    bool computes = instruction->variant < ATOMIC_EXCHANGE;

    if (computes && element_state(access, 0) != BYTE_WRITTEN)
        report_unwritten(access->warp, instruction, access->lane, access->cell.place, USE_ATOMIC,
                         access->site);
    else if (computes && operand.lanes >> access->lane & 1)
        report_unwritten(access->warp, instruction, access->lane, operand.place, USE_RESULT,
                         access->site);
    if (access->site->states)
        mark_written(access, instruction->size);
    return check_races(access, NULL);
}

static struct cell
cell_for(struct warp *warp, const struct instruction *instruction, bool writes)
{
    struct machine *machine = warp->machine;
    struct checks *checks = machine->checks;
    const struct frame *frame = warp->frame;
    uint16_t *known = &machine->pools[frame->function->index].places[instruction->index];
    uint16_t place = *known ? *known : place_number(machine, frame, instruction);
    struct cell cell = {.time = checks->time, .place = place};

    /* A function of the toolkit's has the line of whichever call led to it. */
    if (!frame->caller || own_instruction(frame, instruction) == instruction)
        *known = place;
    if (instruction->effect == effect_atomic)
        cell.manner = MANNER_ATOMIC;
    else if (instruction->flags & FLAG_VOLATILE)
        cell.manner = MANNER_VOLATILE;
    else if (instruction->access != KERNELS_READ && instruction->access != KERNELS_WRITE)
        cell.manner = MANNER_RELAXED;
    cell.is_release = writes && (checks->has_fenced || instruction->flags & FLAG_RELEASE);
    return cell;
}

/* Returns false for an access that is about to fault. */
static inline bool
locate(struct access *access, struct site *site, uint64_t size)
{
    uint64_t address = operand_address(access->warp->frame, access->instruction, access->lane);

    if (address - site->base >= site->size &&
        !site_find(access->warp, access->instruction, address, site))
        return false;
    access->offset = address - site->base;
    return size <= site->size - access->offset && (address & (size - 1)) == 0;
}

bool
check_access(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    struct frame *frame = warp->frame;
    struct site *site = &frame->sites[instruction->index];
    uint64_t size = (uint64_t)instruction->size * instruction->count;
    bool writes = instruction->access != KERNELS_READ && instruction->access != KERNELS_ATOMIC_READ;
    struct access access = {warp, instruction, site, lanes,
                            .cell = cell_for(warp, instruction, writes)};
    struct taint taints[DLS_COUNT(instruction->to)] = {0};
    bool has_memory = true;
    unsigned tries = 0;

    /* A site in local memory belongs to the frame that last used it. */
    if (site->lane_stride != 0)
        site->size = 0;
    for (uint32_t left = lanes; left && has_memory;) {
        /* The long way may make what the short one needs, so that is tried after its first lane
         * too. */
        if (tries++ < 2 && !frame->has_taint) {
            struct access rest = access;

            rest.lanes = left;
            left = check_quickly(&rest);
            if (!left)
                break;
        }
        access.lane = lanes_take(&left);
        access.cell.thread = warp->number * LANES + access.lane;
        if (!locate(&access, site, size))
            continue;
        if (!writes)
            has_memory = check_load(&access, taints);
        else if (access.cell.manner == MANNER_ATOMIC)
            has_memory = check_atomic(&access);
        else
            has_memory = check_store(&access);
    }
    for (size_t i = 0; i < DLS_COUNT(taints) && instruction->to[i] && has_memory; i++)
        has_memory = taint_set(frame, instruction->to[i], lanes, taints[i]);
    if (access.cell.is_release)
        time_advance(warp->machine->checks);
    return has_memory || result_no_memory(warp->machine->result);
}
