/* Reads the statements of a function's body, and keeps track of the names that they declare. */
#include "decoder.h"

/* A range is kept under its prefix, in a scope of its own beside the one that declares it. */
#define RANGE_SCOPE(scope) ((scope)->number | UINT32_C(1) << 30)
/* The scope in which a place in the source is found by its three numbers. */
#define SCOPE_LINES (UINT32_MAX - 1)
#define NESTING_MAX 64

void
binding_add(struct decoder *decoder, const struct scope *scope, struct slice name,
            struct binding binding)
{
    struct binding *copy = arena_copy(&decoder->scratch, &binding, sizeof(binding));
    uint32_t number = binding.kind == BINDING_RANGE ? RANGE_SCOPE(scope) : scope->number;

    if (!copy || !names_put(&decoder->names, &decoder->scratch, number, name, copy))
        lexer_no_memory(&decoder->lexer);
}

const struct binding *
binding_find(const struct decoder *decoder, const struct scope *scope, struct slice name)
{
    const struct binding *binding = NULL;

    for (; scope && !binding; scope = scope->outer)
        binding = names_get(&decoder->names, scope->number, name);
    return binding;
}

/* Finds the range of `scope` that has the name. Its prefix may itself end with digits. */
static const struct binding *
find_range(const struct decoder *decoder, const struct scope *scope, struct slice name)
{
    uint64_t index = 0;
    uint64_t weight = 1;

    while (name.length > 1 && weight <= UINT32_MAX) {
        char digit = name.start[--name.length];

        if (digit < '0' || digit > '9')
            break;
        index += weight * (uint64_t)(digit - '0');

        const struct binding *range = names_get(&decoder->names, RANGE_SCOPE(scope), name);

        if (range && index < range->value && (digit != '0' || weight == 1))
            return range;
        weight *= 10;
    }
    return NULL;
}

static void
declare_register(struct decoder *decoder, const struct scope *scope, struct slice name,
                 uint32_t row_size)
{
    reg value = register_new(decoder, row_size, false);

    binding_add(decoder, scope, name, (struct binding){.kind = BINDING_REGISTER, .value = value});
}

const struct binding *
binding_resolve(struct decoder *decoder, struct slice name)
{
    for (const struct scope *scope = decoder->scope; scope; scope = scope->outer) {
        const struct binding *binding = names_get(&decoder->names, scope->number, name);

        if (binding)
            return binding;
        binding = find_range(decoder, scope, name);
        if (binding) {
            declare_register(decoder, scope, name, binding->size);
            return names_get(&decoder->names, scope->number, name);
        }
    }
    return NULL;
}

static void
declare_registers(struct decoder *decoder)
{
    struct lexer *lexer = &decoder->lexer;
    struct declaration declaration = lexer_expect_declaration(lexer);
    uint32_t size = row_size_of(declaration.type);

    if (declaration.element_size > type_bits(declaration.type) / 8)
        refuse_feature(decoder, "vector registers");
    do {
        struct slice name = lexer_expect(lexer, TOKEN_NAME);

        if (lexer_take_mark(lexer, '<')) {
            struct binding range = {.kind = BINDING_RANGE, .size = size};

            range.value = (uint32_t)lexer_expect_count(lexer, UINT32_MAX);
            lexer_expect_mark(lexer, '>');
            binding_add(decoder, decoder->scope, name, range);
        } else {
            declare_register(decoder, decoder->scope, name, size);
        }
    } while (lexer_take_mark(lexer, ','));
}

static void
declare_local(struct decoder *decoder, struct slice name, uint64_t size, uint32_t alignment)
{
    struct code *code = &decoder->code;
    uint64_t offset = align_up(decoder->local_top, alignment);

    if (offset + size > KERNELS_STACK_MAX) {
        lexer_fail(&decoder->lexer, KERNELS_BAD_IMAGE,
                   "a function has more than %u bytes of local memory", KERNELS_STACK_MAX);
        return;
    }
    decoder->local_top = (uint32_t)(offset + size);
    if (decoder->local_top > code->local_size)
        code->local_size = (uint32_t)align_up(decoder->local_top, 16);
    if (alignment > code->local_alignment)
        code->local_alignment = alignment;

    struct binding local = {.kind = BINDING_LOCAL, .value = (uint32_t)offset};

    local.size = (uint32_t)size;
    binding_add(decoder, decoder->scope, name, local);
}

static void
declare_shared(struct decoder *decoder, struct slice name, uint64_t size, uint32_t alignment)
{
    struct variable *variable = arena_allocate(&decoder->module->arena, sizeof(*variable));

    if (!variable) {
        lexer_no_memory(&decoder->lexer);
        return;
    }
    variable->facts.size = size;
    variable->facts.alignment = alignment;
    variable->space = SPACE_SHARED;
    binding_add(decoder, decoder->scope, name,
                (struct binding){.kind = BINDING_VARIABLE, .variable = variable});
}

static void
declare_memory(struct decoder *decoder, enum space space)
{
    struct lexer *lexer = &decoder->lexer;
    struct declaration declaration = lexer_expect_declaration(lexer);

    do {
        struct slice name = lexer_expect(lexer, TOKEN_NAME);
        uint64_t size = lexer_take_dimensions(lexer, &declaration);

        if (space == SPACE_SHARED)
            declare_shared(decoder, name, size, declaration.alignment);
        else
            declare_local(decoder, name, size, declaration.alignment);
    } while (lexer_take_mark(lexer, ','));
}

static void
declare_parameters(struct decoder *decoder)
{
    const struct signature *signature = &decoder->function->signature;
    enum binding_kind kind = decoder->function->kernel ? BINDING_PARAMETER : BINDING_LOCAL;

    for (uint32_t i = 0; i < signature->count; i++) {
        struct kernels_parameter place = signature->parameters[i];

        binding_add(decoder, decoder->scope, signature->names[i],
                    (struct binding){.kind = kind, .value = place.offset, .size = place.size});
    }
    decoder->code.local_alignment = signature->alignment;
    if (kind == BINDING_LOCAL) {
        decoder->local_top = signature->size;
        decoder->code.local_size = (uint32_t)align_up(signature->size, 16);
    }
}

/* A place in the source: the numbers of its file, line and column. */
struct position {
    uint32_t numbers[3];
};

static struct source_line
read_position(struct decoder *decoder, struct position *position)
{
    for (size_t i = 0; i < DLS_COUNT(position->numbers); i++)
        position->numbers[i] = (uint32_t)lexer_expect_count(&decoder->lexer, UINT32_MAX);
    return (struct source_line){
        dls_map_get(&decoder->function->unit->files, (uint64_t)position->numbers[0] + 1),
        position->numbers[1],
    };
}

/*
 * Code that was inlined from the toolkit's headers gets the line that called it. That line may be
 * in those headers too, so the answer for each such position is kept.
 */
static void
read_location(struct decoder *decoder)
{
    struct lexer *lexer = &decoder->lexer;
    struct position own;
    struct position caller;
    struct source_line line = read_position(decoder, &own);

    /* Line 0 is for code that belongs to no line, and the last one is the best there is. */
    if (line.line != 0)
        decoder->source = line;
    if (!lexer_take_mark(lexer, ','))
        return;
    while (lexer->token != TOKEN_END && !lexer_take_name(lexer, "inlined_at"))
        lexer_next(lexer);

    struct source_line calling_line = read_position(decoder, &caller);

    if (!line.file || !line.file->in_toolkit)
        return;

    struct slice key = {(const char *)&caller, sizeof(caller)};
    const struct source_line *known = names_get(&decoder->names, SCOPE_LINES, key);

    decoder->source = known ? *known : calling_line;
    key.start = arena_copy(&decoder->scratch, &own, sizeof(own));

    void *answer = arena_copy(&decoder->scratch, &decoder->source, sizeof(decoder->source));

    if (!key.start || !answer ||
        !names_put(&decoder->names, &decoder->scratch, SCOPE_LINES, key, answer))
        lexer_no_memory(lexer);
}

static void
read_directive(struct decoder *decoder)
{
    struct lexer *lexer = &decoder->lexer;
    struct slice word = lexer_expect(lexer, TOKEN_DOTTED);

    if (slice_is(word, "loc")) {
        read_location(decoder);
        return;
    }
    if (slice_is(word, "pragma")) {
        lexer_skip_statement(lexer);
        return;
    }
    if (slice_is(word, "reg"))
        declare_registers(decoder);
    else if (slice_is(word, "local") || slice_is(word, "param"))
        declare_memory(decoder, SPACE_LOCAL);
    else if (slice_is(word, "shared"))
        declare_memory(decoder, SPACE_SHARED);
    else
        lexer_fail(lexer, KERNELS_UNSUPPORTED, "it has the unknown directive `.%.*s`", SLICE(word));
    lexer_expect_mark(lexer, ';');
}

static void
read_label(struct decoder *decoder, struct slice name)
{
    struct lexer *lexer = &decoder->lexer;
    struct binding label = {.kind = BINDING_LABEL, .value = decoder->code.instruction_count};
    const char *after_token = lexer->at;

    if (lexer_take_dotted(lexer, "callprototype") || lexer_take_dotted(lexer, "calltargets")) {
        /* A call through a pointer is checked against the function that it really reaches. */
        lexer_skip_statement(lexer);
        return;
    }
    if (lexer_take_dotted(lexer, "branchtargets")) {
        label = (struct binding){.kind = BINDING_LABEL_LIST, .text = after_token};
        lexer_skip_statement(lexer);
    }
    binding_add(decoder, decoder->scope, name, label);
}

static const struct opcode *
find_opcode(struct slice name, bool is_float)
{
    static const struct opcode *const tables[] = {
        float_opcodes,   integer_opcodes, convert_opcodes, memory_opcodes,
        compare_opcodes, control_opcodes, texture_opcodes,
    };
    size_t first = is_float ? 0 : 1;

    for (size_t i = first; i < DLS_COUNT(tables); i++) {
        for (const struct opcode *opcode = tables[i]; opcode->name; opcode++) {
            if (slice_is(name, opcode->name))
                return opcode;
        }
    }
    return NULL;
}

static bool
is_instruction(struct slice name)
{
    static const char *const not_run[] = {
        "alloca",       "applypriority", "clmad",        "clusterlaunchcontrol",
        "createpolicy", "discard",       "elect",        "fabric",
        "getctarank",   "istypep",       "mapa",         "multimem",
        "pmevent",      "setmaxnreg",    "stackrestore", "stacksave",
        "tensormap",    "vabsdiff",      "vabsdiff2",    "vabsdiff4",
        "vadd",         "vadd2",         "vadd4",        "vavrg2",
        "vavrg4",       "vmad",          "vmax",         "vmax2",
        "vmax4",        "vmin",          "vmin2",        "vmin4",
        "vset",         "vset2",         "vset4",        "vshl",
        "vshr",         "vsub",          "vsub2",        "vsub4",
    };

    for (size_t i = 0; i < DLS_COUNT(not_run); i++)
        if (slice_is(name, not_run[i]))
            return true;
    return find_opcode(name, true) != NULL;
}

static void
read_instruction(struct decoder *decoder, struct slice name)
{
    struct lexer *lexer = &decoder->lexer;

    decoder->spelling = name;
    decoder->modifier_count = 0;
    decoder->operand_count = 0;
    while (lexer->token == TOKEN_DOTTED && decoder->modifier_count < MODIFIERS_MAX) {
        decoder->spelling.length = (size_t)(lexer->at - name.start);
        decoder->modifiers[decoder->modifier_count++] = lexer_expect(lexer, TOKEN_DOTTED);
    }

    const struct opcode *opcode = find_opcode(name, type_is_float(peek_type(decoder)));

    if (!opcode && !is_instruction(name))
        lexer_fail(lexer, KERNELS_BAD_IMAGE, "`%.*s` is no instruction of PTX", SLICE(name));
    if (opcode)
        opcode->decode(decoder, opcode->variant);
    if (!opcode || decoder->modifier_count > 0 || !lexer_take_mark(lexer, ';'))
        refuse_form(decoder);
    decoder->guard = NO_REGISTER;
    decoder->guard_is_negated = false;
}

static void
open_scope(struct decoder *decoder)
{
    struct scope *scope = arena_allocate(&decoder->scratch, sizeof(*scope));
    size_t depth = 0;

    if (!scope) {
        lexer_no_memory(&decoder->lexer);
        return;
    }
    *scope = (struct scope){decoder->scope, decoder->scope_count++, decoder->local_top};
    decoder->scope = scope;
    for (; scope; scope = scope->outer)
        depth++;
    if (depth > NESTING_MAX)
        lexer_fail(&decoder->lexer, KERNELS_BAD_IMAGE, "braces nest more than %d deep",
                   NESTING_MAX);
}

static void
read_statement(struct decoder *decoder)
{
    struct lexer *lexer = &decoder->lexer;

    if (lexer_take_mark(lexer, '{')) {
        open_scope(decoder);
    } else if (lexer_take_mark(lexer, '}')) {
        decoder->local_top = decoder->scope->local_top;
        decoder->scope = decoder->scope->outer;
    } else if (lexer->token == TOKEN_DOTTED) {
        read_directive(decoder);
    } else if (lexer_take_mark(lexer, '@')) {
        decoder->spelling = slice_of("@");
        decoder->guard_is_negated = lexer_take_mark(lexer, '!');
        decoder->guard = read_register(decoder, TYPE_PRED, false);
        read_instruction(decoder, lexer_expect(lexer, TOKEN_NAME));
    } else if (!lexer_take_mark(lexer, ';')) {
        struct slice name = lexer_expect(lexer, TOKEN_NAME);

        if (lexer_take_mark(lexer, ':'))
            read_label(decoder, name);
        else
            read_instruction(decoder, name);
    }
}

static void
resolve_jumps(struct decoder *decoder)
{
    for (uint32_t i = 0; i < decoder->jump_count && lexer_ok(&decoder->lexer); i++) {
        const struct jump *jump = &decoder->jumps[i];
        const struct binding *label = binding_find(decoder, jump->scope, jump->label);

        if (label && label->kind == BINDING_LABEL) {
            decoder->instructions[jump->instruction].index = label->value;
        } else {
            decoder->lexer.text = jump->label; /* so that the message has the branch's line */
            lexer_fail(&decoder->lexer, KERNELS_BAD_IMAGE, "there is no label `%.*s`",
                       SLICE(jump->label));
        }
    }
}

bool
function_decode(struct kernels_module *module, struct function *function,
                struct kernels_result *result)
{
    struct decoder decoder = {.module = module, .function = function};
    struct lexer *lexer = &decoder.lexer;

    lexer_start(lexer, function->unit->text, function->heading, result);
    register_new(&decoder, 0, false);        /* NO_REGISTER */
    register_new(&decoder, WIDE_ROW, false); /* STACK_REGISTER */
    signature_read(lexer, &module->arena, function);
    lexer_expect_mark(lexer, '{');
    open_scope(&decoder);
    if (lexer_ok(lexer))
        declare_parameters(&decoder);
    while (lexer_ok(lexer) && decoder.scope)
        read_statement(&decoder);
    emit(&decoder, (struct instruction){.kind = KIND_RETURN});
    resolve_jumps(&decoder);
    if (lexer_ok(lexer))
        function->code = layout_finish(&decoder);
    if (!function->code)
        result_no_memory(result); /* unless there is a failure already */
    dls_map_clear(&decoder.names);
    arena_free(&decoder.scratch);
    return function->code != NULL;
}
