/* Decodes branches, calls, barriers and warp operations, and names the features that are refused.
 */
#include "decoder.h"

enum feature {
    FEATURE_TEXTURES,
    FEATURE_TENSOR_CORES,
    FEATURE_ASYNCHRONOUS_BARRIERS,
    FEATURE_GRID_SYNC,
    FEATURE_DEVICE_LAUNCH,
    FEATURE_DEVICE_MALLOC
};

static void
decode_refused(struct decoder *decoder, int feature)
{
    static const char *const features[] = {
        [FEATURE_TEXTURES] = "a gather, a query or a reduction on textures or surfaces",
        [FEATURE_TENSOR_CORES] = "tensor cores",
        [FEATURE_ASYNCHRONOUS_BARRIERS] = "asynchronous barriers",
        [FEATURE_GRID_SYNC] = "grid-wide synchronisation",
        [FEATURE_DEVICE_LAUNCH] = "launches from the device",
        [FEATURE_DEVICE_MALLOC] = "malloc or free on the device",
    };

    refuse_feature(decoder, features[feature]);
}

static void
emit_branch(struct decoder *decoder, struct slice label)
{
    struct jump *jumps =
        arena_grow(&decoder->scratch, decoder->jumps, decoder->jump_count, sizeof(*jumps));

    if (!jumps) {
        lexer_no_memory(&decoder->lexer);
        return;
    }
    decoder->jumps = jumps;
    jumps[decoder->jump_count++] =
        (struct jump){decoder->code.instruction_count, decoder->scope, label};
    emit(decoder, (struct instruction){.kind = KIND_BRANCH});
}

static void
decode_branch(struct decoder *decoder, int unused)
{
    (void)unused;
    take_modifier(decoder, "uni");
    emit_branch(decoder, lexer_expect(&decoder->lexer, TOKEN_NAME));
}

/* A jump table becomes a test and a branch for each label, and a trap for any other index. */
static void
decode_jump_table(struct decoder *decoder, int unused)
{
    struct lexer *lexer = &decoder->lexer;
    reg index = source(decoder, TYPE_U32);

    (void)unused;
    expect_choice(decoder, "idx");
    take_modifier(decoder, "uni");
    next_operand(decoder);

    const struct binding *list =
        binding_find(decoder, decoder->scope, lexer_expect(lexer, TOKEN_NAME));
    struct lexer labels;
    uint32_t count = 0;

    if (!list || list->kind != BINDING_LABEL_LIST || decoder->guard != NO_REGISTER) {
        refuse_form(decoder);
        return;
    }
    lexer_start(&labels, lexer->origin, list->text, lexer->result);
    do {
        reg wanted = number(decoder, TYPE_U32, count++);

        decoder->guard = compute_test(decoder, ROW_EQ_32, index, wanted, false);
        emit_branch(decoder, lexer_expect(&labels, TOKEN_NAME));
    } while (lexer_take_mark(&labels, ','));
    decoder->guard = NO_REGISTER;
    emit(decoder, (struct instruction){.kind = KIND_EFFECT, .effect = effect_trap});
}

static void
decode_leave(struct decoder *decoder, int kind)
{
    take_modifier(decoder, "uni");
    emit(decoder, (struct instruction){.kind = (uint8_t)kind});
}

static void
decode_trap(struct decoder *decoder, int unused)
{
    (void)unused;
    emit(decoder, (struct instruction){.kind = KIND_EFFECT, .effect = effect_trap});
}

static void
decode_sleep(struct decoder *decoder, int unused)
{
    reg time = source(decoder, expect_type(decoder, ONLY(U32)));

    (void)unused;
    emit(decoder,
         (struct instruction){.kind = KIND_EFFECT, .effect = effect_sleep, .from = {time}});
}

/* Reads a list of `.param` variables, after its opening parenthesis. */
static void
read_arguments(struct decoder *decoder, struct call *call)
{
    struct lexer *lexer = &decoder->lexer;

    if (lexer_take_mark(lexer, ')'))
        return;
    do {
        const struct binding *binding = binding_resolve(decoder, lexer_expect(lexer, TOKEN_NAME));

        if (!binding || binding->kind != BINDING_LOCAL) {
            refuse_feature(decoder, "a call whose arguments are not `.param` variables");
            return;
        }
        call->arguments = arena_grow(&decoder->module->arena, call->arguments, call->count,
                                     sizeof(*call->arguments));
        if (!call->arguments) {
            call->count = 0;
            lexer_no_memory(lexer);
            return;
        }
        call->arguments[call->count++] = (struct kernels_parameter){binding->value, binding->size};
    } while (lexer_take_mark(lexer, ','));
    lexer_expect_mark(lexer, ')');
}

static bool
starts_with(struct slice name, const char *prefix)
{
    return name.length >= strlen(prefix) && memcmp(name.start, prefix, strlen(prefix)) == 0;
}

/* `sizes` has a digit for each result and argument. */
static bool
has_arguments(const struct call *call, uint32_t result_count, const char *sizes)
{
    if (call->result_count != result_count || call->count != strlen(sizes))
        return false;
    for (uint32_t i = 0; i < call->count; i++) {
        if (call->arguments[i].size != (uint32_t)(sizes[i] - '0'))
            return false;
    }
    return true;
}

static void
find_callee(struct decoder *decoder, struct call *call, struct slice name)
{
    const struct symbol *symbol = symbol_find(decoder->module, decoder->function->unit, name);

    /* These are in NVIDIA's device runtime, whose PTX an -rdc program may even include. */
    if (starts_with(name, "cudaCG")) {
        decode_refused(decoder, FEATURE_GRID_SYNC);
    } else if (starts_with(name, "__cudaCDP") || starts_with(name, "cudaLaunchDevice") ||
               starts_with(name, "cudaGetParameterBuffer")) {
        decode_refused(decoder, FEATURE_DEVICE_LAUNCH);
    } else if (symbol && symbol->function) {
        call->callee = symbol->function;
        note_callee(decoder, symbol->function);
    } else if (slice_is(name, "vprintf") && has_arguments(call, 1, "488")) {
        call->system = SYSTEM_PRINTF;
    } else if (slice_is(name, "__assertfail") && has_arguments(call, 0, "88488")) {
        call->system = SYSTEM_ASSERT;
    } else if (slice_is(name, "malloc") || slice_is(name, "free")) {
        decode_refused(decoder, FEATURE_DEVICE_MALLOC);
    } else {
        lexer_fail(&decoder->lexer, KERNELS_NO_PTX, "it calls `%.*s`, for which there is no PTX",
                   SLICE(name));
    }
}

static void
decode_call(struct decoder *decoder, int unused)
{
    struct lexer *lexer = &decoder->lexer;
    struct call *call = arena_allocate(&decoder->module->arena, sizeof(*call));
    reg pointer = NO_REGISTER;

    (void)unused;
    if (!call) {
        lexer_no_memory(lexer);
        return;
    }
    take_modifier(decoder, "uni");
    if (lexer_take_mark(lexer, '(')) {
        read_arguments(decoder, call);
        call->result_count = call->count;
        lexer_expect_mark(lexer, ',');
    }

    struct slice name = lexer->text;

    if (binding_resolve(decoder, name))
        pointer = read_register(decoder, TYPE_U64, false);
    else
        lexer_expect(lexer, TOKEN_NAME);

    bool has_more = lexer_take_mark(lexer, ',');

    if (has_more && lexer_take_mark(lexer, '(')) {
        read_arguments(decoder, call);
        has_more = lexer_take_mark(lexer, ',');
    }
    if (has_more)
        lexer_expect(lexer, TOKEN_NAME); /* a prototype, or a list of targets */
    if (pointer == NO_REGISTER)
        find_callee(decoder, call, name);
    emit(decoder, (struct instruction){.kind = KIND_CALL, .call = call, .from = {pointer}});
}

/* The mask of members is the last operand of every warp operation. */
static void
finish_collective(struct decoder *decoder, struct instruction collective)
{
    expect_choice(decoder, "sync");
    collective.kind = KIND_COLLECTIVE;
    collective.from[MEMBERS_OPERAND] = source(decoder, TYPE_B32);
    emit(decoder, collective);
}

/* Whether at least `count` operands follow the one just read. */
static bool
has_operands(const struct decoder *decoder, unsigned count)
{
    struct lexer ahead = decoder->lexer;
    unsigned commas = 0;

    for (; ahead.token != TOKEN_END && !lexer_at_mark(&ahead, ';'); lexer_next(&ahead))
        commas += lexer_at_mark(&ahead, ',');
    return commas >= count;
}

static void
decode_barrier(struct decoder *decoder, int unused)
{
    struct instruction barrier = {.kind = KIND_BARRIER};

    (void)unused;
    if (take_modifier(decoder, "warp")) {
        finish_collective(decoder, (struct instruction){.variant = COLLECTIVE_SYNC});
        return;
    }
    take_modifier(decoder, "cta");
    take_modifier(decoder, "aligned");

    bool reduces = take_modifier(decoder, "red");

    if (reduces) {
        barrier.variant = BARRIER_COUNT_TRUE + expect_choice(decoder, "popc and or");
        barrier.type =
            expect_type(decoder, barrier.variant == BARRIER_COUNT_TRUE ? ONLY(U32) : ONLY(PRED));
        barrier.to[0] = target(decoder, barrier.type);
    } else {
        barrier.variant = (uint8_t)expect_choice(decoder, "sync arrive");
    }
    if (decoder->modifier_count > 0)
        refuse_form(decoder);
    barrier.from[0] = source(decoder, TYPE_U32);
    if (has_operands(decoder, 1 + reduces))
        barrier.from[1] = source(decoder, TYPE_U32);
    else
        barrier.from[1] = number(decoder, TYPE_U32, 0);
    if (reduces)
        barrier.from[2] = source(decoder, TYPE_PRED);
    emit(decoder, barrier);
}

static void
decode_shuffle(struct decoder *decoder, int unused)
{
    struct instruction shuffle = {.type = expect_type(decoder, ONLY(B32))};

    (void)unused;
    shuffle.variant = COLLECTIVE_SHUFFLE_UP + expect_choice(decoder, "up down bfly idx");
    shuffle.to[0] = target(decoder, TYPE_B32);
    shuffle.to[1] = second_target(decoder);
    for (size_t i = 0; i < MEMBERS_OPERAND; i++)
        shuffle.from[i] = source(decoder, TYPE_B32);
    finish_collective(decoder, shuffle);
}

static void
decode_vote(struct decoder *decoder, int unused)
{
    struct instruction vote = {0};

    (void)unused;
    vote.variant = COLLECTIVE_VOTE_ALL + expect_choice(decoder, "all any uni ballot");
    if (vote.variant == COLLECTIVE_VOTE_BALLOT)
        vote.to[0] = target(decoder, expect_type(decoder, ONLY(B32)));
    else
        vote.to[1] = target(decoder, expect_type(decoder, ONLY(PRED)));
    vote.from[0] = source(decoder, TYPE_PRED);
    finish_collective(decoder, vote);
}

static void
decode_match(struct decoder *decoder, int unused)
{
    struct instruction match = {.type = expect_type(decoder, ONLY(B32) | ONLY(B64))};

    (void)unused;
    match.variant = COLLECTIVE_MATCH_ANY + expect_choice(decoder, "any all");
    match.to[0] = target(decoder, TYPE_B32);
    match.to[1] = second_target(decoder);
    match.from[0] = source(decoder, match.type);
    finish_collective(decoder, match);
}

static void
decode_reduction(struct decoder *decoder, int unused)
{
    struct instruction reduction = {.type = expect_type(decoder, TYPES_INTEGER_32 | ONLY(B32))};

    (void)unused;
    reduction.variant = COLLECTIVE_REDUCE + expect_choice(decoder, "add min max and or xor");
    reduction.to[0] = target(decoder, reduction.type);
    reduction.from[0] = source(decoder, reduction.type);
    finish_collective(decoder, reduction);
}

static void
decode_active_mask(struct decoder *decoder, int unused)
{
    struct instruction read = {
        .kind = KIND_EFFECT,
        .effect = effect_special,
        .variant = SPECIAL_ACTIVE_LANES,
        .to = {target(decoder, expect_type(decoder, ONLY(B32)))},
    };

    (void)unused;
    emit(decoder, read);
}

/* Launches here never overlap, so there is nothing to wait for or to let go early. */
static void
decode_grid_dependency(struct decoder *decoder, int unused)
{
    (void)unused;
    expect_choice(decoder, "wait launch_dependents");
}

const struct opcode control_opcodes[] = {
    {"bra", decode_branch, 0},
    {"brx", decode_jump_table, 0},
    {"call", decode_call, 0},
    {"ret", decode_leave, KIND_RETURN},
    {"exit", decode_leave, KIND_EXIT},
    {"trap", decode_trap, 0},
    {"brkpt", decode_trap, 0},
    {"nanosleep", decode_sleep, 0},
    {"bar", decode_barrier, 0},
    {"barrier", decode_barrier, 0},
    {"shfl", decode_shuffle, 0},
    {"vote", decode_vote, 0},
    {"match", decode_match, 0},
    {"redux", decode_reduction, 0},
    {"activemask", decode_active_mask, 0},
    {"griddepcontrol", decode_grid_dependency, 0},
    {"tld4", decode_refused, FEATURE_TEXTURES},
    {"txq", decode_refused, FEATURE_TEXTURES},
    {"sured", decode_refused, FEATURE_TEXTURES},
    {"suq", decode_refused, FEATURE_TEXTURES},
    {"wmma", decode_refused, FEATURE_TENSOR_CORES},
    {"mma", decode_refused, FEATURE_TENSOR_CORES},
    {"wgmma", decode_refused, FEATURE_TENSOR_CORES},
    {"tcgen05", decode_refused, FEATURE_TENSOR_CORES},
    {"ldmatrix", decode_refused, FEATURE_TENSOR_CORES},
    {"stmatrix", decode_refused, FEATURE_TENSOR_CORES},
    {"movmatrix", decode_refused, FEATURE_TENSOR_CORES},
    {"mbarrier", decode_refused, FEATURE_ASYNCHRONOUS_BARRIERS},
    {NULL, NULL, 0},
};
