/* The addresses of a module's symbols, and the initial values of variables, which may hold them. */
#include <assert.h>

#include "ptx.h"

enum {
    FUNCTION_SPACING = 16
};

/* The module's size is mixed in, so that a pointer from another module is very likely caught. */
static uint64_t
first_function_address(const struct kernels_module *module)
{
    return WINDOW_FUNCTION | (uint64_t)(module->text_size & 0xffffff) << 32;
}

uint64_t
function_address(const struct kernels_module *module, const struct function *function)
{
    return first_function_address(module) + (uint64_t)function->index * FUNCTION_SPACING;
}

struct function *
function_at(const struct kernels_module *module, uint64_t address)
{
    uint64_t offset = address - first_function_address(module);
    uint64_t index = offset / FUNCTION_SPACING;

    if (offset % FUNCTION_SPACING != 0 || index >= module->function_count ||
        module->functions[index]->kernel)
        return NULL;
    return module->functions[index];
}

bool
variable_address(const struct variable *variable, const uint64_t *addresses, uint64_t *address,
                 struct kernels_result *result)
{
    if (!addresses || addresses[variable->index] == 0)
        return result_fail(result, KERNELS_BAD_LAUNCH, "the variable %s has no memory",
                           variable->facts.name);
    *address = addresses[variable->index];
    return true;
}

struct initializer {
    struct lexer lexer;
    const struct kernels_module *module;
    const struct variable *variable;
    const uint64_t *addresses;
};

/* Reads "name" or "generic(name)", with any offset. Both give the same address here. */
static uint64_t
read_address(struct initializer *initializer)
{
    struct lexer *lexer = &initializer->lexer;
    struct slice name = lexer_expect(lexer, TOKEN_NAME);
    uint64_t address = 0;

    if (slice_is(name, "generic") && lexer_take_mark(lexer, '(')) {
        name = lexer_expect(lexer, TOKEN_NAME);
        lexer_expect_mark(lexer, ')');
    }

    const struct symbol *symbol =
        symbol_find(initializer->module, initializer->variable->unit, name);

    if (!symbol) {
        /* A table of virtual functions names this one for each that is pure. */
        if (!slice_is(name, "__cxa_pure_virtual"))
            lexer_fail(lexer, KERNELS_NO_PTX, "a variable points to `%.*s`, which has no PTX",
                       SLICE(name));
    } else if (symbol->function) {
        address = function_address(initializer->module, symbol->function);
    } else if (symbol->variable->space == SPACE_SHARED || symbol->variable->is_texture) {
        lexer_fail(lexer, KERNELS_UNSUPPORTED, "a variable points to `%.*s`, which is not global",
                   SLICE(name));
    } else {
        variable_address(symbol->variable, initializer->addresses, &address, lexer->result);
    }
    return address + lexer_take_offset(lexer);
}

static uint64_t
read_value(struct initializer *initializer)
{
    struct lexer *lexer = &initializer->lexer;

    if (lexer->token == TOKEN_NAME)
        return read_address(initializer);

    uint64_t value = lexer_expect_value(lexer, initializer->variable->type);

    if (value == 0 || !lexer_take_mark(lexer, '('))
        return value;

    /* In a packed structure, "0xFF00(name)" is the second byte of an address. */
    uint64_t address = read_address(initializer);

    lexer_expect_mark(lexer, ')');
    return (address & value) >> __builtin_ctzll(value);
}

bool
variable_initialize(const struct kernels_module *module, size_t index, const uint64_t *addresses,
                    void *bytes, struct kernels_result *result)
{
    assert(index < module->variable_count);

    const struct variable *variable = module->variables[index];
    struct initializer initializer = {
        .module = module, .variable = variable, .addresses = addresses};
    struct lexer *lexer = &initializer.lexer;
    size_t size = type_bits(variable->type) / 8;
    uint64_t offset = 0;

    result_clear(result);
    if (!variable->initializer)
        return true;
    lexer_start(lexer, variable->unit->text, variable->initializer, result);

    bool is_list = lexer_take_mark(lexer, '{');

    if (is_list && lexer_take_mark(lexer, '}'))
        return true;
    do {
        uint64_t value = read_value(&initializer);

        if (offset + size > variable->facts.size)
            return lexer_fail(lexer, KERNELS_BAD_IMAGE, "%s has more values than room",
                              variable->facts.name);
        memcpy((char *)bytes + offset, &value, size);
        offset += size;
    } while (is_list && lexer_take_mark(lexer, ','));
    lexer_expect_mark(lexer, is_list ? '}' : ';');
    return lexer_ok(lexer);
}
