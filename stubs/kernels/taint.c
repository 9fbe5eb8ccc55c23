/*
 * Follows values that nothing wrote through registers, one whole element of a lane at a time. Where
 * only a part of a result would be tainted, none of it is, so nothing false is found.
 */
#include "checks.h"

#include <stdlib.h>

/* So many bytes of the pattern prove that it is one, and so many that a byte belongs to it. */
#define RUN_PROOF 8
#define BYTE_PROOF 4

/* How many bytes next to the one at `offset` go on with the pattern, in the direction `step`. */
static uint64_t
run_from(const struct machine *machine, const struct site *site, uint64_t offset, int step,
         uint64_t most)
{
    const struct checks *checks = machine->checks;
    size_t place = checks->fresh_places[site->bytes[offset]] - 1U;
    uint64_t length = 0;

    for (; length < most; length++) {
        offset += (uint64_t)(int64_t)step;
        place = (place + checks->fresh_size + (size_t)step) % checks->fresh_size;
        if (offset >= site->size || checks->fresh_places[site->bytes[offset]] != place + 1)
            break;
    }
    return length;
}

bool
is_fresh_memory(const struct machine *machine, const struct site *site, uint64_t offset,
                uint64_t size)
{
    /* A written byte beside unwritten ones continues their pattern once in 256 times. */
    uint64_t margin = size < BYTE_PROOF ? BYTE_PROOF - size : 0;

    if (!machine->checks->fresh_places[site->bytes[offset]])
        return false;

    uint64_t onwards = 1 + run_from(machine, site, offset, 1, RUN_PROOF + margin);

    if (onwards < size + margin)
        return false;

    uint64_t before = run_from(machine, site, offset, -1, RUN_PROOF);

    return before >= margin && (before + onwards >= RUN_PROOF || before + onwards == site->size);
}

bool
taint_set(struct frame *frame, uint32_t row, uint32_t lanes, struct taint taint)
{
    taint.lanes &= lanes;
    if (!taint.lanes && !frame->has_taint)
        return true;
    if (!frame->taints)
        frame->taints = calloc(frame->function->code->rows_size / sizeof(uint32_t), sizeof(taint));
    if (!frame->taints)
        return false;

    struct taint *kept = &frame->taints[row / sizeof(uint32_t)];

    frame->has_taint = true;
    kept->lanes = (kept->lanes & ~lanes) | taint.lanes;
    kept->computed = (kept->computed & ~lanes) | (taint.computed & taint.lanes);
    if (taint.lanes)
        kept->place = taint.place;
    return true;
}

static struct taint
only(struct taint taint, uint32_t lanes)
{
    return (struct taint){taint.lanes & lanes, taint.computed & lanes, taint.place};
}

static struct taint
either(struct taint one, struct taint other)
{
    return (struct taint){one.lanes | other.lanes, one.computed | other.computed,
                          one.lanes ? one.place : other.place};
}

static struct taint
computed(struct taint taint)
{
    taint.computed = taint.lanes;
    return taint;
}

/* The lanes in which an operand is not zero. */
static uint32_t
nonzero_lanes(const struct frame *frame, const struct instruction *instruction, unsigned operand)
{
    uint32_t lanes = 0;

    for (unsigned lane = 0; lane < LANES; lane++)
        lanes |= (uint32_t)(operand_read(frame, instruction, operand, lane) != 0) << lane;
    return lanes;
}

/* A result of two operands, each of which counts only in the lanes where the other lets it. */
static struct taint
gated(struct taint a, struct taint b, uint32_t a_lets, uint32_t b_lets)
{
    return computed(either(only(a, b_lets | b.lanes), only(b, a_lets | a.lanes)));
}

static struct taint
taint_of_row(const struct frame *frame, const struct instruction *instruction)
{
    struct taint a = taint_of(frame, instruction->from[0]);
    struct taint b = taint_of(frame, instruction->from[1]);
    struct taint c = taint_of(frame, instruction->from[2]);
    uint32_t a_word = *narrow_row(frame, instruction->from[0]);
    uint32_t b_word = *narrow_row(frame, instruction->from[1]);
    uint32_t c_word = *narrow_row(frame, instruction->from[2]);

    if (!(a.lanes | b.lanes | c.lanes))
        return a;
    switch (instruction->variant) {
    case ROW_MOVE_32:
    case ROW_MOVE_64:
    case ROW_MOVE_PRED:
    case ROW_EXTEND_U8:
    case ROW_EXTEND_S8:
    case ROW_EXTEND_U16:
    case ROW_EXTEND_S16:
    case ROW_WIDEN_U32:
    case ROW_WIDEN_S32:
    case ROW_LOW_HALF:
    case ROW_HIGH_HALF:
    case ROW_SHL_32:
    case ROW_SHL_64:
    case ROW_SHR_U32:
    case ROW_SHR_U64:
        return a;
    case ROW_PACK_8:
    case ROW_PACK_16:
    case ROW_PACK_32:
    case ROW_AND_32:
    case ROW_AND_64:
    case ROW_OR_32:
    case ROW_OR_64:
        return only(either(a, b), a.lanes & b.lanes);
    case ROW_SELECT_32:
    case ROW_SELECT_64:
        return either(computed(c), either(only(a, c_word), only(b, ~c_word)));
    case ROW_AND_PRED:
        return gated(a, b, a_word, b_word);
    case ROW_OR_PRED:
        return gated(a, b, ~a_word, ~b_word);
    case ROW_MUL_32:
    case ROW_MUL_64:
    case ROW_MAD_32:
    case ROW_MUL_F32:
    case ROW_MUL_F64:
    case ROW_MUL_FTZ_F32:
    case ROW_FMA_F32:
    case ROW_FMA_F64:
    case ROW_FMA_FTZ_F32:
        /* A weight of zero is how working kernels leave a value out. */
        return either(computed(c), gated(a, b, nonzero_lanes(frame, instruction, 0),
                                         nonzero_lanes(frame, instruction, 1)));
    default:
        return computed(either(a, either(b, c)));
    }
}

static struct taint
taint_of_scalar(const struct frame *frame, const struct instruction *instruction)
{
    struct taint taint = {0};

    /* These move bits about, and may keep none of an operand's. */
    if (type_in(instruction->type, TYPES_BITS))
        return taint;
    for (size_t i = 0; i < 4; i++)
        taint = either(taint, taint_of(frame, instruction->from[i]));
    return computed(taint);
}

static void
forbid(struct warp *warp, const struct instruction *instruction, struct taint taint, enum use use)
{
    if (taint.lanes)
        report_unwritten(warp, instruction, lanes_first(taint.lanes), taint.place, use, NULL);
}

/* The frame has its taints already, so setting one cannot fail. */
void
taint_follow(struct warp *warp, const struct instruction *instruction, uint32_t path_lanes)
{
    struct frame *frame = warp->frame;
    struct taint guard = computed(only(taint_of(frame, instruction->guard), path_lanes));
    uint32_t lanes =
        path_lanes & (*narrow_row(frame, instruction->guard) ^ instruction->guard_flip);

    if (instruction->kind <= KIND_SCALAR) {
        struct taint taint = instruction->kind == KIND_SCALAR ? taint_of_scalar(frame, instruction)
                                                              : taint_of_row(frame, instruction);

        taint_set(frame, instruction->to[0], lanes, either(taint, guard));
        return;
    }
    forbid(warp, instruction, guard, USE_BRANCH);
    if (is_plain_access(instruction)) {
        forbid(warp, instruction, only(taint_of(frame, instruction->from[0]), lanes), USE_ADDRESS);
        return;
    }
    /* What comes from other lanes, or from a texture, counts as written. */
    for (size_t i = 0; i < DLS_COUNT(instruction->to); i++)
        taint_set(frame, instruction->to[i], lanes, (struct taint){0});
}
