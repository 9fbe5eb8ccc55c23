/*
 * Walks the top level of a unit, and notes where each function and variable is.
 *
 * Bodies and initializers are skipped. Linking is by name: what a unit marks as visible goes into
 * a scope that all units share, and a declaration with `.extern` needs no record at all.
 */
#include "ptx.h"

enum linkage {
    LINKAGE_PRIVATE,
    LINKAGE_VISIBLE,
    LINKAGE_WEAK,
    LINKAGE_EXTERN
};

struct indexer {
    struct lexer lexer;
    struct kernels_module *module;
    struct unit *unit;
};

const struct symbol *
symbol_find(const struct kernels_module *module, const struct unit *unit, struct slice name)
{
    const struct symbol *symbol = NULL;

    if (unit)
        symbol = names_get(&module->names, unit->scope, name);
    if (!symbol)
        symbol = names_get(&module->names, SCOPE_LINKED, name);
    for (uint32_t i = 0; !unit && !symbol && i < module->unit_count; i++)
        symbol = names_get(&module->names, module->units[i].scope, name);
    return symbol;
}

/*
 * Returns the symbol for the caller to define. That is an earlier, weak one if this definition
 * replaces it. It is NULL if an earlier definition stands, or on failure.
 */
static struct symbol *
claim_symbol(struct indexer *indexer, struct slice name, enum linkage linkage)
{
    struct kernels_module *module = indexer->module;
    bool is_linked = linkage == LINKAGE_VISIBLE || linkage == LINKAGE_WEAK;
    uint32_t scope = is_linked ? SCOPE_LINKED : indexer->unit->scope;
    struct symbol *symbol = names_get(&module->names, scope, name);

    if (!lexer_ok(&indexer->lexer) || (symbol && linkage == LINKAGE_WEAK))
        return NULL;
    if (symbol && !symbol->is_weak) {
        lexer_fail(&indexer->lexer, KERNELS_BAD_IMAGE, "`%.*s` is defined twice", SLICE(name));
        return NULL;
    }
    if (!symbol) {
        symbol = arena_allocate(&module->arena, sizeof(*symbol));
        if (!symbol || !names_put(&module->names, &module->arena, scope, name, symbol)) {
            lexer_no_memory(&indexer->lexer);
            return NULL;
        }
    }
    *symbol = (struct symbol){.is_weak = linkage == LINKAGE_WEAK};
    return symbol;
}

static bool
add_kernel(struct kernels_module *module, struct function *function)
{
    struct kernels_kernel **kernels =
        arena_grow(&module->arena, module->kernels, module->kernel_count, sizeof(void *));
    struct kernels_kernel *kernel = arena_allocate(&module->arena, sizeof(*kernel));

    if (!kernels || !kernel)
        return false;
    kernel->module = module;
    kernel->function = function;
    function->kernel = kernel;
    kernels[module->kernel_count++] = kernel;
    module->kernels = kernels;
    return true;
}

static struct function *
add_function(struct kernels_module *module, struct slice name)
{
    struct function **functions =
        arena_grow(&module->arena, module->functions, module->function_count, sizeof(void *));
    struct function *function = arena_allocate(&module->arena, sizeof(*function));
    char *copy = arena_copy_text(&module->arena, name);

    if (!functions || !function || !copy)
        return NULL;
    function->name = copy;
    function->index = module->function_count;
    functions[module->function_count++] = function;
    module->functions = functions;
    return function;
}

/* The lexer is at `.entry` or `.func`. */
static void
index_function(struct indexer *indexer, enum linkage linkage, bool is_kernel)
{
    struct lexer *lexer = &indexer->lexer;
    const char *heading = lexer->at;

    lexer_next(lexer);
    if (lexer_at_mark(lexer, '(')) {
        while (lexer->token != TOKEN_END && !lexer_take_mark(lexer, ')'))
            lexer_next(lexer);
    }

    struct slice name = lexer_expect(lexer, TOKEN_NAME);

    while (lexer->token != TOKEN_END && !lexer_at_mark(lexer, '{')) {
        if (lexer_take_mark(lexer, ';'))
            return; /* It is only a declaration. */
        if (lexer_take_dotted(lexer, "pragma"))
            lexer_skip_statement(lexer);
        else
            lexer_next(lexer);
    }
    lexer_skip_braces(lexer);

    struct symbol *symbol = claim_symbol(indexer, name, linkage);

    if (!symbol)
        return;

    struct function *function = add_function(indexer->module, name);

    if (!function || (is_kernel && !add_kernel(indexer->module, function))) {
        lexer_no_memory(lexer);
        return;
    }
    function->unit = indexer->unit;
    function->heading = heading;
    symbol->function = function;
}

static void
define_variable(struct indexer *indexer, struct slice name, enum linkage linkage,
                const struct variable *model)
{
    struct kernels_module *module = indexer->module;
    struct symbol *symbol = claim_symbol(indexer, name, linkage);

    if (!symbol)
        return;

    struct variable **variables =
        arena_grow(&module->arena, module->variables, module->variable_count, sizeof(void *));
    struct variable *variable = arena_copy(&module->arena, model, sizeof(*model));
    char *copy = arena_copy_text(&module->arena, name);

    if (!variables || !variable || !copy) {
        lexer_no_memory(&indexer->lexer);
        return;
    }
    module->variables = variables;
    variable->facts.name = copy;
    symbol->variable = variable;
    if (variable->space == SPACE_SHARED || variable->is_texture)
        return;
    variable->index = module->variable_count;
    variables[module->variable_count++] = variable;
    if (variable->space == SPACE_CONST)
        module->constant_size += variable->facts.size;
}

/* Moves to the end of an initializer. Returns how many values it has, if it is asked to count. */
static uint64_t
skip_initializer(struct lexer *lexer, bool counts)
{
    uint64_t count = 1;

    if (!counts && lexer_at_mark(lexer, '{'))
        lexer_skip_braces(lexer);
    for (; lexer->token != TOKEN_END && !lexer_at_mark(lexer, ';'); lexer_next(lexer))
        count += lexer_at_mark(lexer, ',');
    return count;
}

static void
index_variables(struct indexer *indexer, enum linkage linkage, enum space space)
{
    struct lexer *lexer = &indexer->lexer;
    struct declaration declaration = lexer_expect_declaration(lexer);

    do {
        struct slice name = lexer_expect(lexer, TOKEN_NAME);
        struct variable variable = {
            .facts.size = lexer_take_dimensions(lexer, &declaration),
            .facts.alignment = declaration.alignment,
            .facts.is_constant = space == SPACE_CONST,
            .facts.is_managed = declaration.is_managed,
            .space = space,
            .type = declaration.type,
            .is_texture = declaration.is_texture,
            .unit = indexer->unit,
        };
        bool is_unsized = variable.facts.size == 0;

        if (lexer_at_mark(lexer, '=')) {
            variable.initializer = lexer->at;
            lexer_next(lexer);

            uint64_t count = skip_initializer(lexer, is_unsized);

            if (is_unsized)
                variable.facts.size = count * type_bits(variable.type) / 8;
        }
        variable.is_dynamic = linkage == LINKAGE_EXTERN && space == SPACE_SHARED && is_unsized;
        if (linkage != LINKAGE_EXTERN || variable.is_dynamic)
            define_variable(indexer, name, linkage, &variable);
    } while (lexer_take_mark(lexer, ','));
    lexer_expect_mark(lexer, ';');
}

static void
index_alias(struct indexer *indexer)
{
    struct lexer *lexer = &indexer->lexer;
    struct slice name = lexer_expect(lexer, TOKEN_NAME);

    lexer_expect_mark(lexer, ',');

    struct slice meant = lexer_expect(lexer, TOKEN_NAME);
    const struct symbol *original = symbol_find(indexer->module, indexer->unit, meant);

    lexer_expect_mark(lexer, ';');
    if (!original || !original->function) {
        lexer_fail(lexer, KERNELS_BAD_IMAGE, "`%.*s` is an alias of no function", SLICE(name));
        return;
    }

    struct symbol *symbol = claim_symbol(indexer, name, LINKAGE_WEAK);

    if (symbol)
        symbol->function = original->function;
}

/* The toolkit's headers are in such a folder, wherever it was installed from. */
static bool
is_toolkit_header(const char *path)
{
    return (strstr(path, "/targets/") && strstr(path, "-linux/include/")) ||
           strstr(path, "/include/cccl/") || strstr(path, "/bin/../include/") ||
           strstr(path, "/bin/..//include/");
}

static void
index_file(struct indexer *indexer)
{
    struct lexer *lexer = &indexer->lexer;
    struct arena *arena = &indexer->module->arena;
    uint64_t number = lexer_expect_count(lexer, UINT32_MAX);
    char *path = arena_copy_text(arena, lexer_expect(lexer, TOKEN_STRING));
    struct source_file *file = arena_allocate(arena, sizeof(*file));

    /* A time and a size may follow. */
    while (lexer_take_mark(lexer, ','))
        lexer_expect(lexer, TOKEN_NUMBER);
    if (!path || !file || !dls_map_reserve(&indexer->unit->files)) {
        lexer_no_memory(lexer);
        return;
    }
    *file = (struct source_file){path, is_toolkit_header(path)};
    dls_map_put(&indexer->unit->files, number + 1, file);
}

/* The fake stands for every driver of CUDA 13, whose PTX has versions from 9.0 on. */
#define LAST_PTX_VERSION 99

/* Reads the digits of "8.5" or "sm_90a" as one small number. */
static uint32_t
digits_of(struct slice text)
{
    uint32_t number = 0;

    for (size_t i = 0; i < text.length && number < 1000; i++) {
        if (text.start[i] >= '0' && text.start[i] <= '9')
            number = number * 10 + (uint32_t)(text.start[i] - '0');
    }
    return number;
}

static void
index_preamble(struct indexer *indexer)
{
    struct lexer *lexer = &indexer->lexer;

    if (!lexer_take_dotted(lexer, "version"))
        lexer_fail(lexer, KERNELS_BAD_IMAGE,
                   "it is not a fat binary, and not PTX, which starts with `.version`");
    indexer->unit->ptx_version = digits_of(lexer_expect(lexer, TOKEN_NUMBER));
    if (indexer->unit->ptx_version > LAST_PTX_VERSION)
        lexer_fail(lexer, KERNELS_LATER_PTX, "its PTX is of a version after 9");
    if (!lexer_take_dotted(lexer, "target"))
        lexer_fail(lexer, KERNELS_BAD_IMAGE, "its PTX has no `.target`");
    indexer->unit->architecture = digits_of(lexer_expect(lexer, TOKEN_NAME));
    if (indexer->unit->architecture > indexer->module->gpu)
        lexer_fail(lexer, KERNELS_OTHER_GPU, "its PTX is for sm_%u, and the GPU is sm_%u",
                   (unsigned)indexer->unit->architecture, (unsigned)indexer->module->gpu);
    while (lexer_take_mark(lexer, ','))
        lexer_expect(lexer, TOKEN_NAME);
    if (!lexer_take_dotted(lexer, "address_size") || lexer_expect_count(lexer, 64) != 64)
        lexer_fail(lexer, KERNELS_UNSUPPORTED, "its PTX is not for 64-bit addresses");
}

static enum linkage
take_linkage(struct lexer *lexer)
{
    if (lexer_take_dotted(lexer, "visible"))
        return LINKAGE_VISIBLE;
    if (lexer_take_dotted(lexer, "weak") || lexer_take_dotted(lexer, "common"))
        return LINKAGE_WEAK;
    if (lexer_take_dotted(lexer, "extern"))
        return LINKAGE_EXTERN;
    return LINKAGE_PRIVATE;
}

static void
index_directive(struct indexer *indexer)
{
    struct lexer *lexer = &indexer->lexer;
    enum linkage linkage = take_linkage(lexer);
    bool is_kernel = slice_is(lexer->text, "entry");

    if (lexer->token == TOKEN_DOTTED && (is_kernel || slice_is(lexer->text, "func"))) {
        index_function(indexer, linkage, is_kernel);
        return;
    }

    struct slice word = lexer_expect(lexer, TOKEN_DOTTED);

    if (slice_is(word, "global")) {
        index_variables(indexer, linkage, SPACE_GLOBAL);
    } else if (slice_is(word, "const")) {
        index_variables(indexer, linkage, SPACE_CONST);
    } else if (slice_is(word, "shared")) {
        index_variables(indexer, linkage, SPACE_SHARED);
    } else if (slice_is(word, "file")) {
        index_file(indexer);
    } else if (slice_is(word, "alias")) {
        index_alias(indexer);
    } else if (slice_is(word, "pragma")) {
        lexer_skip_statement(lexer);
    } else if (slice_is(word, "section")) {
        lexer_next(lexer);
        lexer_skip_braces(lexer);
    } else {
        lexer_fail(lexer, KERNELS_UNSUPPORTED, "it has the unknown directive `.%.*s`", SLICE(word));
    }
}

bool
index_unit(struct kernels_module *module, struct unit *unit, struct kernels_result *result)
{
    struct indexer indexer = {.module = module, .unit = unit};

    lexer_start(&indexer.lexer, unit->text, unit->text, result);
    index_preamble(&indexer);
    while (indexer.lexer.token != TOKEN_END)
        index_directive(&indexer);
    return lexer_ok(&indexer.lexer);
}
