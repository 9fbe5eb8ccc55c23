/* Decodes loads, stores, copies, atomics and fences. Hints about caches change nothing here. */
#include "decoder.h"

#define TYPES_IN_MEMORY (TYPES_PLAIN | TYPES_BYTE)

static enum space
take_space(struct decoder *decoder)
{
    if (take_modifier(decoder, "shared::cta"))
        return SPACE_SHARED;
    if (take_choice(decoder, "param::entry param::func") >= 0)
        return SPACE_PARAM;
    return SPACE_GLOBAL + take_choice(decoder, "global const shared local param");
}

/* Who is meant to see an access at once. */
enum audience {
    AUDIENCE_NONE,
    AUDIENCE_DEVICE,
    AUDIENCE_SYSTEM
};

static enum audience
take_ordering(struct decoder *decoder, struct instruction *access)
{
    bool is_for_system = take_modifier(decoder, "sys");

    take_choice(decoder, "cta gpu");
    take_modifier(decoder, "weak");
    take_modifier(decoder, "mmio");
    access->flags |= take_flag(decoder, "volatile", FLAG_VOLATILE);
    if (take_choice(decoder, "release acq_rel") >= 0)
        access->flags |= FLAG_RELEASE;

    bool is_ordered = take_choice(decoder, "relaxed acquire") >= 0 || access->flags & FLAG_RELEASE;

    if (is_for_system || access->flags & FLAG_VOLATILE)
        return AUDIENCE_SYSTEM;
    return is_ordered ? AUDIENCE_DEVICE : AUDIENCE_NONE;
}

static void
take_cache_hints(struct decoder *decoder)
{
    if (decoder->modifier_count == 0)
        return;
    take_modifier(decoder, "nc");
    take_choice(decoder, "ca cg cs lu wb wt");
    take_choice(decoder, "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last "
                         "L1::no_allocate");
    take_choice(decoder, "L2::64B L2::128B L2::256B");
}

static struct instruction
begin_transfer(struct decoder *decoder, bool is_store)
{
    struct instruction access = {.kind = KIND_EFFECT, .space = take_space(decoder)};

    access.type = expect_type(decoder, TYPES_IN_MEMORY);
    access.size = type_bits(access.type) / 8;
    access.count = 1 << (take_choice(decoder, "v2 v4") + 1);
    access.access = is_store ? KERNELS_WRITE : KERNELS_READ;

    enum audience audience = take_ordering(decoder, &access);

    if (audience != AUDIENCE_NONE || take_modifier(decoder, "cv"))
        access.access = is_store ? KERNELS_ATOMIC_WRITE : KERNELS_ATOMIC_READ;
    if (audience == AUDIENCE_SYSTEM && is_store)
        access.access = KERNELS_SYSTEM_WRITE;
    take_cache_hints(decoder);
    if (access.size * access.count > 16 || (is_store && access.space == SPACE_CONST))
        refuse_form(decoder);
    return access;
}

void
read_elements(struct decoder *decoder, const struct instruction *access, reg *elements,
              reg (*read)(struct decoder *, enum type, bool))
{
    next_operand(decoder);

    bool is_list = lexer_take_mark(&decoder->lexer, '{');

    for (unsigned i = 0; i < access->count; i++) {
        if (i > 0)
            lexer_expect_mark(&decoder->lexer, ',');
        elements[i] = read(decoder, access->type, true);
    }
    if (is_list)
        lexer_expect_mark(&decoder->lexer, '}');
}

/* A load from a fixed place in a kernel's parameters gives the same all through the launch. */
static bool
is_fixed_parameter(struct decoder *decoder, const struct instruction *load)
{
    uint64_t size = decoder->function->signature.size;

    return load->space == SPACE_PARAM && decoder->function->kernel &&
           load->from[0] == number(decoder, TYPE_U64, PARAMETER_BASE) && load->offset <= size &&
           (uint64_t)load->size * load->count <= size - load->offset;
}

static void
decode_load(struct decoder *decoder, int unused)
{
    struct instruction load = begin_transfer(decoder, false);
    reg targets[4] = {0};

    (void)unused;
    read_elements(decoder, &load, targets, read_register);
    source_address(decoder, &load);
    if (is_fixed_parameter(decoder, &load)) {
        for (unsigned i = 0; i < load.count; i++) {
            struct constant parameter = {
                .kind = CONSTANT_PARAMETER,
                .row_size = row_size_of(load.type),
                .size = load.size,
                .value = load.offset + (uint64_t)i * load.size,
            };

            assign_extended(decoder, targets[i], load.type, constant_row(decoder, parameter));
        }
        return;
    }

    /* A load fills the rest of 32 bits with zeros. Anything else takes another step. */
    for (unsigned i = 0; i < load.count; i++) {
        bool needs_sign = type_is_signed(load.type) && load.size < 4;
        bool needs_widening = is_wide(decoder, targets[i]) && load.size < 8;

        load.to[i] = needs_sign || needs_widening ? temporary(decoder, load.type) : targets[i];
    }
    load.effect = decoder->module->handlers->load;
    emit(decoder, load);
    for (unsigned i = 0; i < load.count; i++) {
        if (load.to[i] != targets[i])
            assign_extended(decoder, targets[i], load.type, load.to[i]);
    }
}

static void
decode_store(struct decoder *decoder, int unused)
{
    struct instruction store = begin_transfer(decoder, true);

    (void)unused;
    source_address(decoder, &store);
    read_elements(decoder, &store, &store.from[1], read_value);
    store.effect = decoder->module->handlers->store;
    emit(decoder, store);
}

/* A copy's last operand is how many bytes it reads, or a predicate that makes it read none. */
static reg
read_source_size(struct decoder *decoder, unsigned whole)
{
    struct lexer *lexer = &decoder->lexer;
    const struct binding *binding =
        lexer->token == TOKEN_NAME ? binding_resolve(decoder, lexer->text) : NULL;
    bool is_predicate = binding && binding->kind == BINDING_REGISTER &&
                        decoder->registers[binding->value].row_size == PREDICATE_ROW;

    if (!is_predicate)
        return read_value(decoder, TYPE_U32, false);

    reg is_ignored = read_value(decoder, TYPE_PRED, false);
    reg none = number(decoder, TYPE_U32, 0);

    return compute_select(decoder, is_ignored, none, number(decoder, TYPE_U32, whole));
}

/* An asynchronous copy is a load and a store, made at once. */
static void
decode_copy(struct decoder *decoder)
{
    struct lexer *lexer = &decoder->lexer;
    struct instruction load = {.kind = KIND_EFFECT, .type = TYPE_B32, .size = 4};
    struct instruction store = load;

    expect_choice(decoder, "ca cg");
    expect_choice(decoder, "shared shared::cta");
    expect_choice(decoder, "global");
    take_choice(decoder, "L2::64B L2::128B L2::256B");
    if (decoder->modifier_count > 0)
        refuse_form(decoder);

    store.effect = decoder->module->handlers->store;
    store.space = SPACE_SHARED;
    store.access = KERNELS_WRITE;
    store.flags = FLAG_ASYNCHRONOUS;
    source_address(decoder, &store);
    load.effect = decoder->module->handlers->load;
    load.space = SPACE_GLOBAL;
    load.access = KERNELS_READ;
    source_address(decoder, &load);
    next_operand(decoder);

    unsigned size = (unsigned)lexer_expect_count(lexer, 16);

    if (size != 4 && size != 8 && size != 16) {
        refuse_form(decoder);
        return;
    }
    if (lexer_take_mark(lexer, ',')) {
        load.effect = effect_load_part;
        load.from[1] = read_source_size(decoder, size);
    }
    load.count = (uint8_t)(size / 4);
    store.count = load.count;
    for (unsigned i = 0; i < load.count; i++) {
        load.to[i] = temporary(decoder, TYPE_B32);
        store.from[1 + i] = load.to[i];
    }
    emit(decoder, load);
    emit(decoder, store);
}

static void
emit_await(struct decoder *decoder, reg groups_left)
{
    emit(decoder,
         (struct instruction){.kind = KIND_EFFECT, .effect = effect_await, .from = {groups_left}});
}

/* Each copy has ended before the next instruction, so only the checks mind groups and waits. */
static void
decode_asynchronous(struct decoder *decoder, int unused)
{
    const struct instruction commit = {.kind = KIND_EFFECT, .effect = effect_commit};

    (void)unused;
    expect_choice(decoder, "async");
    if (take_modifier(decoder, "wait_group")) {
        emit_await(decoder, source(decoder, TYPE_U32));
    } else if (take_modifier(decoder, "commit_group")) {
        emit(decoder, commit);
    } else if (take_modifier(decoder, "wait_all")) {
        emit(decoder, commit);
        emit_await(decoder, number(decoder, TYPE_U32, 0));
    } else {
        decode_copy(decoder);
    }
}

static uint32_t
atomic_types(enum atomic operation)
{
    switch (operation) {
    case ATOMIC_ADD:
        return TYPES_INTEGER_32 | TYPES_INTEGER_64 | TYPES_FLOAT | TYPES_HALF;
    case ATOMIC_MIN:
    case ATOMIC_MAX:
        return TYPES_INTEGER_32 | TYPES_INTEGER_64;
    case ATOMIC_INC:
    case ATOMIC_DEC:
        return ONLY(U32);
    default:
        return TYPES_BITS;
    }
}

static void
decode_atomic(struct decoder *decoder, int has_result)
{
    struct instruction atomic = {
        .kind = KIND_EFFECT,
        .effect = effect_atomic,
        .space = take_space(decoder),
        .access = KERNELS_ATOMIC_WRITE,
        .count = 1,
    };

    atomic.variant = (uint8_t)expect_choice(decoder, "add min max and or xor inc dec exch cas");
    atomic.type = expect_type(decoder, atomic_types(atomic.variant));
    atomic.size = type_bits(atomic.type) / 8;
    if (take_ordering(decoder, &atomic) == AUDIENCE_SYSTEM)
        atomic.access = KERNELS_SYSTEM_WRITE;
    if (type_in(atomic.type, TYPES_HALF))
        expect_choice(decoder, "noftz");
    if (atomic.space == SPACE_CONST || take_choice(decoder, "v2 v4 v8") >= 0)
        refuse_form(decoder);
    if (has_result)
        atomic.to[0] = target(decoder, atomic.type);
    source_address(decoder, &atomic);
    atomic.from[1] = source(decoder, atomic.type);
    if (atomic.variant == ATOMIC_COMPARE_AND_SWAP)
        atomic.from[2] = source(decoder, atomic.type);
    emit(decoder, atomic);
}

static void
decode_fence(struct decoder *decoder, int unused)
{
    (void)unused;
    take_choice(decoder, "sc acq_rel acquire release");
    expect_choice(decoder, "cta gl gpu sys");
    emit(decoder, (struct instruction){.kind = KIND_EFFECT, .effect = effect_fence});
}

/* A prefetch never faults, so it is nothing at all. */
static void
decode_prefetch(struct decoder *decoder, int unused)
{
    struct instruction ignored = {.space = take_space(decoder)};

    (void)unused;
    expect_choice(decoder, "L1 L2 L2::evict_last L2::evict_normal");
    source_address(decoder, &ignored);
}

const struct opcode memory_opcodes[] = {
    {"ld", decode_load, 0},
    {"ldu", decode_load, 0},
    {"st", decode_store, 0},
    {"cp", decode_asynchronous, 0},
    {"atom", decode_atomic, true},
    {"red", decode_atomic, false},
    {"membar", decode_fence, 0},
    {"fence", decode_fence, 0},
    {"prefetch", decode_prefetch, 0},
    {"prefetchu", decode_prefetch, 0},
    {NULL, NULL, 0},
};
