/*
 * Instructions that reach beyond their operands: atomics, loads of a part, special registers,
 * fences and traps.
 */
#include <assert.h>

#include "checks.h"

/* The clock counts instructions, so that a run repeats exactly. A tick is a nanosecond. */
#define TICKS_PER_STEP 8

static uint64_t
add_floats(enum type type, uint64_t a, uint64_t b)
{
    if (type == TYPE_F32)
        return bits_of_float(float_of_bits((uint32_t)a) + float_of_bits((uint32_t)b));
    if (type == TYPE_F64)
        return bits_of_double(double_of_bits(a) + double_of_bits(b));

    enum type element = type_element(type);
    uint64_t sum = float_add(element, a, b, ROUND_NEAREST);

    if (type_is_pair(type))
        sum |= float_add(element, a >> 16, b >> 16, ROUND_NEAREST) << 16;
    return sum;
}

uint64_t
atomic_apply(enum atomic operation, enum type type, uint64_t old, uint64_t b, uint64_t c)
{
    old = type_extend(type, old);
    b = type_extend(type, b);

    bool is_less = type_is_signed(type) ? (int64_t)b < (int64_t)old : b < old;

    switch (operation) {
    case ATOMIC_ADD:
        return type_is_float(type) ? add_floats(type, old, b) : old + b;
    case ATOMIC_MIN:
        return is_less ? b : old;
    case ATOMIC_MAX:
        return is_less ? old : b;
    case ATOMIC_AND:
        return old & b;
    case ATOMIC_OR:
        return old | b;
    case ATOMIC_XOR:
        return old ^ b;
    case ATOMIC_INC:
        return old >= b ? 0 : old + 1;
    case ATOMIC_DEC:
        return old == 0 || old > b ? b : old - 1;
    case ATOMIC_EXCHANGE:
        return b;
    default:
        assert(operation == ATOMIC_COMPARE_AND_SWAP);
        return old == b ? c : old;
    }
}

/* These two are really atomic, since another launch or the program may use the same bytes. */
static uint64_t
memory_read(const void *bytes, unsigned size)
{
    if (size == 2)
        return __atomic_load_n((const uint16_t *)bytes, __ATOMIC_RELAXED);
    if (size == 4)
        return __atomic_load_n((const uint32_t *)bytes, __ATOMIC_RELAXED);
    return __atomic_load_n((const uint64_t *)bytes, __ATOMIC_RELAXED);
}

static bool
memory_swap(void *bytes, unsigned size, uint64_t old, uint64_t value)
{
    if (size == 2)
        return __sync_bool_compare_and_swap((uint16_t *)bytes, (uint16_t)old, (uint16_t)value);
    if (size == 4)
        return __sync_bool_compare_and_swap((uint32_t *)bytes, (uint32_t)old, (uint32_t)value);
    return __sync_bool_compare_and_swap((uint64_t *)bytes, old, value);
}

bool
effect_atomic(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    const struct frame *frame = warp->frame;
    struct site *site = &frame->sites[instruction->index];
    bool adds_f32 = instruction->type == TYPE_F32;

    warp->polled = true;
    while (lanes) {
        unsigned lane = lanes_take(&lanes);
        uint64_t address = operand_address(frame, instruction, lane);
        uint8_t *bytes = site_reach(warp, instruction, lane, address, site);
        uint64_t b = operand_read(frame, instruction, 1, lane);
        uint64_t c = operand_read(frame, instruction, 2, lane);
        bool is_shared =
            instruction->space == SPACE_SHARED || (address & WINDOW_MASK) == WINDOW_SHARED;
        uint64_t old;
        uint64_t value;

        if (!bytes)
            return false;
        do {
            old = memory_read(bytes, instruction->size);
            /* A GPU flushes subnormals when it adds floats in global memory. */
            if (adds_f32 && !is_shared)
                value = float_flush(TYPE_F32, add_floats(TYPE_F32, float_flush(TYPE_F32, old),
                                                         float_flush(TYPE_F32, b)));
            else
                value = atomic_apply(instruction->variant, instruction->type, old, b, c);
        } while (!is_shared && !memory_swap(bytes, instruction->size, old, value));
        if (is_shared)
            memcpy(bytes, &value, instruction->size);
        if (instruction->to[0])
            result_write(frame, instruction, lane, old);
    }
    return true;
}

/* Reads the first `size` bytes of one lane's load. Those after them need not exist. */
static bool
read_part(struct warp *warp, const struct instruction *instruction, unsigned lane, uint32_t size,
          uint8_t *to)
{
    struct site *site = &warp->frame->sites[instruction->index];
    uint64_t address = operand_address(warp->frame, instruction, lane);
    uint32_t whole = (uint32_t)instruction->size * instruction->count;
    struct instruction piece = *instruction;

    if (size > whole)
        return warp_fault(warp, instruction, lane, KERNELS_TRAP,
                          "a copy of %u bytes cannot read %u", (unsigned)whole, (unsigned)size);
    /* A misaligned address is reached whole, since that gives the right fault. */
    piece.size = size == whole || address % whole != 0 ? (uint8_t)whole : 1;
    piece.count = 1;
    for (uint32_t at = 0; at < size; at += piece.size) {
        const uint8_t *bytes = site_reach(warp, &piece, lane, address + at, site);

        if (!bytes)
            return false;
        memcpy(to + at, bytes, piece.size);
    }
    return true;
}

/* A load of words that reads only as many bytes as from[1] says, and gives zeros for the rest. */
bool
effect_load_part(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    while (lanes) {
        unsigned lane = lanes_take(&lanes);
        uint32_t size = (uint32_t)operand_read(warp->frame, instruction, 1, lane);
        uint32_t words[4] = {0};

        if (!read_part(warp, instruction, lane, size, (uint8_t *)words))
            return false;
        for (unsigned i = 0; i < instruction->count; i++)
            narrow_row(warp->frame, instruction->to[i])[lane] = words[i];
    }
    return true;
}

bool
effect_special(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    struct machine *machine = warp->machine;
    const row_fn *rows = machine->kernel->module->handlers->rows;
    uint32_t *to = narrow_row(warp->frame, instruction->to[0]);
    unsigned special = instruction->variant;
    uint32_t values[LANES];
    uint32_t value = lanes;

    if (special < SPECIAL_BLOCK) {
        rows[ROW_SELECT_32](to, warp->thread[special - SPECIAL_THREAD], to, &lanes);
        return true;
    }
    if (special == SPECIAL_CLOCK) {
        /* Steps are added up only now and then, so each reading moves the clock on as well. */
        machine->idle_time++;

        uint64_t time = machine->steps * TICKS_PER_STEP + machine->idle_time;

        while (lanes)
            result_write(warp->frame, instruction, lanes_take(&lanes), time);
        return true;
    }
    if (special < SPECIAL_WARP)
        value = machine->block[special - SPECIAL_BLOCK];
    else if (special == SPECIAL_WARP)
        value = warp->number;
    for (unsigned lane = 0; lane < LANES; lane++)
        values[lane] = value;
    rows[ROW_SELECT_32](to, values, to, &lanes);
    return true;
}

bool
effect_fence(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    (void)instruction;
    (void)lanes;
    /* After a fence even a plain load may see something new, so a loop with one may be a wait. */
    warp->polled = true;
    if (warp->machine->checks)
        warp->machine->checks->has_fenced = true;
    __sync_synchronize();
    return true;
}

bool
effect_commit(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    (void)instruction;
    while (warp->machine->checks && lanes)
        warp->machine->checks->groups[warp->number * LANES + lanes_take(&lanes)]++;
    return true;
}

bool
effect_await(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    uint64_t groups_left = operand_read(warp->frame, instruction, 0, lanes_first(lanes));

    if (warp->machine->checks)
        checks_await_copies(warp, lanes, (uint32_t)groups_left);
    return true;
}

bool
effect_sleep(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    warp->machine->idle_time += operand_read(warp->frame, instruction, 0, lanes_first(lanes));
    warp->polled = true;
    return true;
}

bool
effect_trap(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    const char *cause = "";

    if (warp->machine->kernel->uses_grid_workspace)
        cause = ", as grid-wide synchronisation does in a launch that is not cooperative";
    return warp_fault(warp, instruction, lanes_first(lanes), KERNELS_TRAP, "it ran into a trap%s",
                      cause);
}
