/*
 * Turns the text of one function into instructions.
 *
 * decode.c reads statements, and hands each instruction to the function for its opcode. That takes
 * the modifiers that it knows, reads the operands, and builds the result from row operations as if
 * it were writing an expression. A modifier that nothing took refuses the kernel.
 *
 * No step reports failure. After one the lexer gives only TOKEN_END, and every register is
 * NO_REGISTER, so decoding runs quickly and harmlessly to its end.
 */
#pragma once

#include "machine.h"
#include "scalars.h"

/* A register's number. */
typedef uint32_t reg;

enum {
    NO_REGISTER,
    STACK_REGISTER,
    FIRST_REGISTER
};

enum {
    PREDICATE_ROW = sizeof(uint32_t),
    MODIFIERS_MAX = 12
};

struct register_facts {
    uint32_t row_size;
    bool is_temporary; /* made by the decoder, and used by one PTX instruction only */

    /* The rest is layout.c's. */
    bool is_constant;
    bool is_lasting; /* its value may be needed in another stretch of code */
    bool has_row;
    uint32_t writes;
    uint32_t stretch;
    uint32_t last_use;
    uint32_t row;
};

enum binding_kind {
    BINDING_REGISTER,
    BINDING_RANGE,     /* `%r<9>`, which declares %r0 to %r8 */
    BINDING_LOCAL,     /* in the frame's local memory */
    BINDING_PARAMETER, /* a kernel's */
    BINDING_VARIABLE,
    BINDING_LABEL,
    BINDING_LABEL_LIST
};

/* What a name means inside a function. */
struct binding {
    enum binding_kind kind;
    uint32_t value; /* a register, a range's length, an offset, or an instruction's index */
    uint32_t size;  /* of a row, or of a piece of memory */
    const struct variable *variable;
    const char *text; /* of a list of labels */
};

struct scope {
    struct scope *outer;
    uint32_t number;
    uint32_t local_top; /* on entry */
};

/* A branch, whose label may not have been seen yet. */
struct jump {
    uint32_t instruction;
    const struct scope *scope;
    struct slice label;
};

struct source_line {
    const struct source_file *file;
    uint32_t line;
};

/* All that it points to lives in `scratch`, apart from the module and the function. */
struct decoder {
    struct lexer lexer;
    struct kernels_module *module;
    struct function *function;
    struct arena scratch;
    struct dls_map names;
    struct scope *scope;
    uint32_t scope_count;
    uint32_t local_top;

    struct code code; /* its counts are those of the arrays below */
    struct instruction *instructions;
    struct constant *constants;
    struct function **callees;
    struct register_facts *registers;
    uint32_t register_count;
    struct jump *jumps;
    uint32_t jump_count;
    struct source_line source;

    /* The instruction that is being decoded. */
    struct slice spelling; /* its opcode with all modifiers */
    struct slice modifiers[MODIFIERS_MAX];
    uint32_t modifier_count;
    uint32_t operand_count;
    reg guard;
    bool guard_is_negated;
    struct instruction spare; /* stands in for one that could not be added */
};

struct opcode {
    const char *name;
    void (*decode)(struct decoder *decoder, int variant);
    int variant;
};

/* Each ends with a NULL name. Where the first two share a name, the instruction's type decides. */
extern const struct opcode float_opcodes[], integer_opcodes[], compare_opcodes[], convert_opcodes[],
    memory_opcodes[], texture_opcodes[], control_opcodes[];

/* ---- decode.c ---- */

void binding_add(struct decoder *decoder, const struct scope *scope, struct slice name,
                 struct binding binding);
/* Looks outwards from `scope`. Returns NULL if the function has no such name. */
const struct binding *binding_find(const struct decoder *decoder, const struct scope *scope,
                                   struct slice name);
/* Also knows the registers of ranges. */
const struct binding *binding_resolve(struct decoder *decoder, struct slice name);

/* ---- signature.c ---- */

/* Reads from after `.entry` or `.func` up to the body. */
void signature_read(struct lexer *lexer, struct arena *arena, struct function *function);

/* ---- modifiers.c ---- */

/* Refuses the instruction as one that is not known in this form. */
void refuse_form(struct decoder *decoder);
/* Refuses a whole feature, such as "textures". */
void refuse_feature(struct decoder *decoder, const char *feature);
bool take_modifier(struct decoder *decoder, const char *word);
/* Returns `flag` if the modifier is there, and otherwise 0. */
unsigned take_flag(struct decoder *decoder, const char *word, unsigned flag);
/* `words` are separated by spaces. Returns the index of the one that it took, or -1. */
int take_choice(struct decoder *decoder, const char *words);
int expect_choice(struct decoder *decoder, const char *words);
/* The first type among the modifiers, or TYPE_NONE. */
enum type peek_type(const struct decoder *decoder);
/* Takes the first type. If it is not in the set, this fails and returns one that is. */
enum type expect_type(struct decoder *decoder, uint32_t set);

/* ---- emit.c ---- */

uint32_t row_size_of(enum type type);
reg register_new(struct decoder *decoder, uint32_t row_size, bool is_temporary);
reg temporary(struct decoder *decoder, enum type type);
bool is_wide(const struct decoder *decoder, reg value);
reg constant_row(struct decoder *decoder, struct constant constant);
reg number(struct decoder *decoder, enum type type, uint64_t value);
/* Adds an instruction under the present guard. The result is good until the next one is added. */
struct instruction *emit(struct decoder *decoder, struct instruction instruction);
/* These return a temporary with the result. */
reg compute_3(struct decoder *decoder, enum row_operation operation, reg a, reg b, reg c);
reg compute_2(struct decoder *decoder, enum row_operation operation, reg a, reg b);
reg compute_1(struct decoder *decoder, enum row_operation operation, reg a);
reg compute_scalar(struct decoder *decoder, struct instruction instruction);
reg compute_test(struct decoder *decoder, enum row_operation test, reg a, reg b, bool negated);
reg compute_not(struct decoder *decoder, reg predicate);
reg compute_select(struct decoder *decoder, reg predicate, reg if_true, reg if_false);
/* Makes all 32 bits of a value of 8 or 16 bits right. Wider values are returned as they are. */
reg extend(struct decoder *decoder, enum type type, reg value);
/* Makes it 64 bits wide. */
reg widen(struct decoder *decoder, enum type type, reg value);
/* Writes `to` under the guard. A temporary `value` must not be used afterwards. */
void assign(struct decoder *decoder, reg to, reg value);
/* The same for a register that may be wider than the type, as those of `ld` and `cvt` may. */
void assign_extended(struct decoder *decoder, reg to, enum type type, reg value);

/* ---- operands.c ---- */

/* Moves past the comma before any operand but the first. */
void next_operand(struct decoder *decoder);
/* These three read an operand, with its comma. */
reg source(struct decoder *decoder, enum type type);
reg target(struct decoder *decoder, enum type type);
/* Reads "[...]" into from[0] and `offset`, for the state space that `access` has. */
void source_address(struct decoder *decoder, struct instruction *access);
/* These read no comma. With `may_be_wider`, the register may have more bits than the type. */
reg read_value(struct decoder *decoder, enum type type, bool may_be_wider);
reg read_register(struct decoder *decoder, enum type type, bool may_be_wider);
/* Reads "|p" after a first result. Returns NO_REGISTER if it is not there. */
reg second_target(struct decoder *decoder);
uint64_t space_window(enum space space);
void note_callee(struct decoder *decoder, struct function *callee);

/* ---- decode_memory.c ---- */

/* Reads one operand, or a list of them in braces, with `read`. */
void read_elements(struct decoder *decoder, const struct instruction *access, reg *elements,
                   reg (*read)(struct decoder *, enum type, bool));

/* ---- specials.c ---- */

/* Reads the rest of a special register such as "%tid.x". Returns NO_REGISTER if it is not one. */
reg read_special(struct decoder *decoder, struct slice name);

/* ---- layout.c ---- */

/* Gives every register a row, and returns the finished code in the module's arena, or NULL. */
const struct code *layout_finish(struct decoder *decoder);
