/* Special registers. Of an Orin's 16 multiprocessors the first runs every block, one at a time. */
#include "decoder.h"

static reg
launch_constant(struct decoder *decoder, enum constant_kind kind, unsigned dimension)
{
    struct constant constant = {.kind = kind, .row_size = NARROW_ROW, .value = dimension};

    return constant_row(decoder, constant);
}

static reg
changing_value(struct decoder *decoder, unsigned special, enum type type)
{
    struct instruction read = {
        .kind = KIND_EFFECT,
        .effect = effect_special,
        .variant = (uint8_t)special,
        .to = {temporary(decoder, type)},
    };

    return emit(decoder, read)->to[0];
}

static unsigned
read_dimension(struct decoder *decoder)
{
    if (lexer_take_dotted(&decoder->lexer, "y"))
        return 1;
    if (lexer_take_dotted(&decoder->lexer, "z"))
        return 2;
    if (!lexer_take_dotted(&decoder->lexer, "x"))
        refuse_form(decoder);
    return 0;
}

/* Each mask is some bits moved up to the lane's own place, and perhaps inverted. */
static reg
read_lane_mask(struct decoder *decoder, struct slice name)
{
    static const struct {
        const char *name;
        uint32_t bits;
        uint32_t flip;
    } masks[] = {
        {"%lanemask_eq", 1, 0},
        {"%lanemask_ge", ALL_LANES, 0},
        {"%lanemask_gt", ALL_LANES - 1, 0},
        {"%lanemask_lt", ALL_LANES, ALL_LANES},
        {"%lanemask_le", ALL_LANES - 1, ALL_LANES},
    };

    for (size_t i = 0; i < DLS_COUNT(masks); i++) {
        if (!slice_is(name, masks[i].name))
            continue;

        reg lane = launch_constant(decoder, CONSTANT_LANE, 0);
        reg mask = compute_2(decoder, ROW_SHL_32, number(decoder, TYPE_U32, masks[i].bits), lane);

        return compute_2(decoder, ROW_XOR_32, mask, number(decoder, TYPE_U32, masks[i].flip));
    }
    return NO_REGISTER;
}

static reg
read_fixed_value(struct decoder *decoder, struct slice name)
{
    static const struct {
        const char *name;
        uint32_t value;
        bool is_reserved_shared;
    } values[] = {
        {"%smid", 0, false},
        {"%nsmid", 16, false},
        {"%nwarpid", WARPS_MAX, false},
        {"%reserved_smem_offset_begin", 0, true},
        {"%reserved_smem_offset_0", 0, true},
        {"%reserved_smem_offset_1", SHARED_RESERVED / 4, true},
        {"%reserved_smem_offset_end", SHARED_RESERVED, true},
        {"%reserved_smem_offset_cap", SHARED_RESERVED, true},
    };

    for (size_t i = 0; i < DLS_COUNT(values); i++) {
        if (slice_is(name, values[i].name)) {
            decoder->code.uses_reserved_shared |= values[i].is_reserved_shared;
            return number(decoder, TYPE_U32, values[i].value);
        }
    }
    return read_lane_mask(decoder, name);
}

reg
read_special(struct decoder *decoder, struct slice name)
{
    if (slice_is(name, "%tid"))
        return changing_value(decoder, SPECIAL_THREAD + read_dimension(decoder), TYPE_U32);
    if (slice_is(name, "%ctaid"))
        return changing_value(decoder, SPECIAL_BLOCK + read_dimension(decoder), TYPE_U32);
    if (slice_is(name, "%ntid"))
        return launch_constant(decoder, CONSTANT_BLOCK_SIZE, read_dimension(decoder));
    if (slice_is(name, "%nctaid"))
        return launch_constant(decoder, CONSTANT_GRID_SIZE, read_dimension(decoder));
    if (slice_is(name, "%laneid"))
        return launch_constant(decoder, CONSTANT_LANE, 0);
    if (slice_is(name, "%warpid"))
        return changing_value(decoder, SPECIAL_WARP, TYPE_U32);
    if (slice_is(name, "%clock") || slice_is(name, "%globaltimer_lo"))
        return changing_value(decoder, SPECIAL_CLOCK, TYPE_U32);
    if (slice_is(name, "%clock64") || slice_is(name, "%globaltimer"))
        return changing_value(decoder, SPECIAL_CLOCK, TYPE_U64);
    if (slice_is(name, "%dynamic_smem_size"))
        return launch_constant(decoder, CONSTANT_DYNAMIC_SHARED, 0);
    if (slice_is(name, "%total_smem_size"))
        return launch_constant(decoder, CONSTANT_TOTAL_SHARED, 0);

    /* The driver passes the workspace of a cooperative launch in these. Other launches get 0. */
    if (slice_is(name, "%envreg1") || slice_is(name, "%envreg2")) {
        decoder->code.uses_grid_workspace = true;
        return number(decoder, TYPE_U32, 0);
    }
    return read_fixed_value(decoder, name);
}
