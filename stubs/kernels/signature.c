/* Reads a function's heading: its results, its parameters, and any limits on its launches. */
#include "decoder.h"

static void
read_parameter(struct lexer *lexer, struct arena *arena, struct signature *signature, uint32_t most)
{
    if (!lexer_take_dotted(lexer, "param"))
        lexer_fail(lexer, KERNELS_UNSUPPORTED, "a function has a parameter that is not a `.param`");

    struct declaration declaration = lexer_expect_declaration(lexer);
    struct slice name = lexer_expect(lexer, TOKEN_NAME);
    uint64_t size = lexer_take_dimensions(lexer, &declaration);
    uint64_t offset = align_up(signature->size, declaration.alignment);

    if (size == 0)
        lexer_fail(lexer, KERNELS_UNSUPPORTED, "a function has a parameter without a size");
    if (offset + size > most)
        lexer_fail(lexer, KERNELS_BAD_IMAGE, "a function has more than %u bytes of parameters",
                   (unsigned)most);
    if (!lexer_ok(lexer))
        return;
    signature->parameters =
        arena_grow(arena, signature->parameters, signature->count, sizeof(*signature->parameters));
    signature->names =
        arena_grow(arena, signature->names, signature->count, sizeof(*signature->names));
    if (!signature->parameters || !signature->names) {
        lexer_no_memory(lexer);
        return;
    }
    signature->parameters[signature->count].offset = (uint32_t)offset;
    signature->parameters[signature->count].size = (uint32_t)size;
    signature->names[signature->count] = name;
    signature->count++;
    signature->size = (uint32_t)(offset + size);
    if (declaration.alignment > signature->alignment)
        signature->alignment = declaration.alignment;
}

static void
read_list(struct lexer *lexer, struct arena *arena, struct signature *signature, uint32_t most)
{
    if (!lexer_take_mark(lexer, '(') || lexer_take_mark(lexer, ')'))
        return;
    do {
        read_parameter(lexer, arena, signature, most);
    } while (lexer_take_mark(lexer, ','));
    lexer_expect_mark(lexer, ')');
}

/* Reads up to three sizes of a block, and lowers the most threads to their product. */
static void
read_block(struct lexer *lexer, struct signature *signature, uint32_t block[3])
{
    uint64_t threads = 1;

    for (size_t i = 0; i < 3; i++) {
        block[i] = 1;
        if (i == 0 || lexer_take_mark(lexer, ','))
            block[i] = (uint32_t)lexer_expect_count(lexer, UINT16_MAX);
        threads *= block[i];
    }
    if (threads < signature->max_threads)
        signature->max_threads = (uint32_t)threads;
}

static void
read_tuning(struct lexer *lexer, struct signature *signature)
{
    struct slice word = lexer_expect(lexer, TOKEN_DOTTED);
    uint32_t block[3];

    if (slice_is(word, "maxntid"))
        read_block(lexer, signature, block);
    else if (slice_is(word, "reqntid"))
        read_block(lexer, signature, signature->required_block);
    else if (slice_is(word, "maxnreg"))
        signature->max_registers = (uint32_t)lexer_expect_count(lexer, UINT32_MAX);
    else if (slice_is(word, "minnctapersm") || slice_is(word, "maxnctapersm"))
        lexer_expect_count(lexer, UINT32_MAX);
    else if (slice_is(word, "pragma"))
        lexer_skip_statement(lexer);
    else if (!slice_is(word, "noreturn"))
        lexer_fail(lexer, KERNELS_UNSUPPORTED, "it has the unknown directive `.%.*s`", SLICE(word));
}

void
signature_read(struct lexer *lexer, struct arena *arena, struct function *function)
{
    struct signature signature = {.alignment = 16, .max_threads = KERNELS_THREADS_MAX};
    uint32_t most = function->kernel ? KERNELS_PARAMETERS_MAX : KERNELS_STACK_MAX;

    if (!function->kernel)
        read_list(lexer, arena, &signature, most);
    signature.result_count = signature.count;
    lexer_expect(lexer, TOKEN_NAME);
    read_list(lexer, arena, &signature, most);
    while (lexer->token == TOKEN_DOTTED)
        read_tuning(lexer, &signature);
    if (lexer_ok(lexer))
        function->signature = signature;
}
