/* Decodes the reading of textures, and the loads and stores of surfaces. */
#include "decoder.h"

/* Returns whether it has two dimensions. */
static bool
take_geometry(struct decoder *decoder)
{
    if (take_choice(decoder, "3d a1d a2d cube acube 2dms a2dms level grad") >= 0)
        refuse_feature(decoder, "textures with mipmaps, layers, cube maps or three dimensions");
    return expect_choice(decoder, "1d 2d") == 1;
}

/* Reads "[object, {x, y}]". */
static void
read_place(struct decoder *decoder, struct instruction *access, bool is_plane, enum type type)
{
    struct lexer *lexer = &decoder->lexer;

    next_operand(decoder);
    lexer_expect_mark(lexer, '[');
    access->from[0] = read_value(decoder, TYPE_U64, false);
    lexer_expect_mark(lexer, ',');

    bool is_list = lexer_take_mark(lexer, '{');
    reg x = read_value(decoder, type, false);
    reg y = number(decoder, TYPE_U32, 0);

    if (is_plane) {
        lexer_expect_mark(lexer, ',');
        y = read_value(decoder, type, false);
    }
    if (is_list)
        lexer_expect_mark(lexer, '}');
    lexer_expect_mark(lexer, ']');
    access->from[1] = compute_2(decoder, ROW_PACK_32, x, y);
    access->index = decoder->code.site_count++;
}

static void
decode_sample(struct decoder *decoder, int unused)
{
    struct instruction sample = {.kind = KIND_EFFECT, .effect = effect_sample, .count = 4};
    bool is_plane = take_geometry(decoder);

    (void)unused;
    take_modifier(decoder, "base");
    expect_choice(decoder, "v4");
    sample.type = expect_type(decoder, TYPES_INTEGER_32 | ONLY(F32));
    sample.source_type = expect_type(decoder, ONLY(S32) | ONLY(F32));
    sample.variant = is_plane;
    read_elements(decoder, &sample, sample.to, read_register);
    read_place(decoder, &sample, is_plane, sample.source_type);
    emit(decoder, sample);
}

static struct instruction
begin_surface(struct decoder *decoder, enum kernels_access kind)
{
    struct instruction access = {.kind = KIND_EFFECT, .effect = effect_surface, .access = kind};

    expect_choice(decoder, "b");
    take_choice(decoder, "ca cg cs cv wb wt");
    access.type = expect_type(decoder, TYPES_BITS | ONLY(B8));
    access.size = type_bits(access.type) / 8;
    access.count = 1 << (take_choice(decoder, "v2 v4") + 1);
    access.variant = (uint8_t)expect_choice(decoder, "trap clamp zero");
    if (access.size * access.count > 16)
        refuse_form(decoder);
    return access;
}

static void
decode_surface_load(struct decoder *decoder, int unused)
{
    bool is_plane = take_geometry(decoder);
    struct instruction load = begin_surface(decoder, KERNELS_READ);
    reg targets[4] = {0};

    (void)unused;
    read_elements(decoder, &load, targets, read_register);
    read_place(decoder, &load, is_plane, TYPE_S32);
    for (unsigned i = 0; i < load.count; i++)
        load.to[i] = temporary(decoder, load.type);
    emit(decoder, load);
    for (unsigned i = 0; i < load.count; i++)
        assign_extended(decoder, targets[i], load.type, load.to[i]);
}

/* An instruction has room for only two values beside the place, so four take two instructions. */
static void
decode_surface_store(struct decoder *decoder, int unused)
{
    bool is_plane = take_geometry(decoder);
    struct instruction store = begin_surface(decoder, KERNELS_WRITE);
    reg values[4] = {0};

    (void)unused;
    read_place(decoder, &store, is_plane, TYPE_S32);
    read_elements(decoder, &store, values, read_value);
    for (unsigned i = 0; i < store.count; i += 2) {
        store.from[2] = values[i];
        store.from[3] = values[i + 1];
        store.offset = (uint64_t)i * store.size;
        emit(decoder, store);
    }
}

const struct opcode texture_opcodes[] = {
    {"tex", decode_sample, 0},
    {"suld", decode_surface_load, 0},
    {"sust", decode_surface_store, 0},
    {NULL, NULL, 0},
};
