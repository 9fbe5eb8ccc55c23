/*
 * A decoded function.
 *
 * The interpreter runs the 32 threads of a warp together. A register is a row with a value for
 * each of those lanes: 32 bits wide for types up to that size, and otherwise 64. Bits above the
 * type's own hold anything. A predicate is one word with a bit for each lane. Constants are rows
 * too, so an instruction is just a handler and the offsets of some rows in the function's frame.
 * One PTX instruction may become several of these.
 */
#pragma once

#include "ptx.h"
#include "rows.h"
#include "softfloat.h"

#define LANES 32
#define ALL_LANES UINT32_MAX

enum {
    NARROW_ROW = 4 * LANES,
    WIDE_ROW = 8 * LANES,
    /* Every frame starts with a row of ones, which stands for a missing operand or guard. */
    ROW_AT_ONES = 0,
    /* Then comes the address of the frame's local memory. */
    ROW_AT_STACK = WIDE_ROW,
    ROW_AT_FIRST = 2 * WIDE_ROW
};

/* A kernel's parameters start here in their state space, above any local address. */
#define PARAMETER_BASE UINT32_C(0x40000000)

enum kind {
    KIND_ROW_ALL, /* a row operation whose result no other lane's path can need */
    KIND_ROW_NARROW,
    KIND_ROW_WIDE,
    KIND_ROW_PREDICATE,
    KIND_SCALAR, /* a rarer operation, done one lane at a time */
    KIND_EFFECT, /* anything else that goes on to the next instruction */
    /* The rest may make the warp switch to other lanes. */
    KIND_BRANCH,
    KIND_CALL,
    KIND_RETURN,
    KIND_EXIT,
    KIND_BARRIER,
    KIND_COLLECTIVE
};

enum flag {
    FLAG_FTZ = 1 << 0,
    FLAG_SAT = 1 << 1,
    FLAG_RELU = 1 << 2,
    FLAG_NAN = 1 << 3,
    FLAG_XORSIGN = 1 << 4,
    FLAG_HIGH = 1 << 5,
    FLAG_CLAMP = 1 << 6,
    FLAG_LEFT = 1 << 7,
    FLAG_CARRY_OUT = 1 << 8, /* gives the carry in place of the sum */
    FLAG_INTEGRAL = 1 << 9,  /* rounds to a whole number */
    FLAG_SHIFT_AMOUNT = 1 << 10,
    FLAG_WIDE_RESULT = 1 << 11,
    FLAG_VOLATILE = 1 << 12,
    FLAG_RELEASE = 1 << 13,     /* it has a fence before it */
    FLAG_ASYNCHRONOUS = 1 << 14 /* a store that has ended only once its thread has waited */
};

struct instruction;
struct warp;

typedef uint64_t (*scalar_fn)(const struct instruction *instruction, const uint64_t operands[4]);
/* Returns false once it has recorded a fault. */
typedef bool (*effect_fn)(struct warp *warp, const struct instruction *instruction, uint32_t lanes);

struct instruction {
    union {
        row_fn row;
        scalar_fn scalar;
        effect_fn effect;
        const struct call *call;
    };
    /* Offsets of rows. Until layout.c has run, they are the numbers of registers. */
    uint32_t to[4];
    uint32_t from[5];
    uint32_t guard;
    uint32_t guard_flip; /* all ones if the guard is negated */
    uint8_t kind;
    uint8_t wide;        /* a bit for each of `from` that is a wide row */
    uint8_t type;        /* enum type */
    uint8_t source_type; /* where operands have another */
    uint8_t rounding;
    uint8_t variant; /* the handler's own; for a row operation, which it is */
    uint16_t flags;

    /* For an access to memory, from[0] is the address, and any values follow it. */
    uint8_t space;
    uint8_t access; /* enum kernels_access */
    uint8_t size;   /* of one element */
    uint8_t count;  /* of elements */
    uint32_t index; /* the number of its site; or a branch's target */
    uint64_t offset;

    const struct source_file *file; /* belongs to the module; NULL without lines */
    uint32_t line;
};

enum constant_kind {
    CONSTANT_NUMBER,
    CONSTANT_VARIABLE,   /* its address */
    CONSTANT_PARAMETER,  /* `size` bytes of the kernel's parameters, from the offset `value` */
    CONSTANT_BLOCK_SIZE, /* in the dimension `value` */
    CONSTANT_GRID_SIZE,
    CONSTANT_DYNAMIC_SHARED,
    CONSTANT_TOTAL_SHARED,
    CONSTANT_LANE
};

/* A row that stays the same for a whole launch. */
struct constant {
    enum constant_kind kind;
    uint32_t row;
    uint32_t row_size;
    uint32_t size;
    uint64_t value;
    const struct variable *variable;
};

enum system_call {
    SYSTEM_NONE,
    SYSTEM_PRINTF,
    SYSTEM_ASSERT
};

struct call {
    struct function *callee; /* NULL for a system call, or one through the pointer in from[0] */
    enum system_call system;
    /* Where they are in the caller's local memory. Results come first. */
    struct kernels_parameter *arguments;
    uint32_t count;
    uint32_t result_count;
};

/* It lives in its module's arena. */
struct code {
    const struct instruction *instructions; /* the last one returns */
    /* Row operations on constants alone, which run once when a frame is made. */
    const struct instruction *prologue;
    const struct constant *constants;
    struct function *const *callees; /* with those whose address it takes */
    uint32_t instruction_count;
    uint32_t prologue_count;
    uint32_t constant_count;
    uint32_t callee_count;
    uint32_t site_count;
    uint32_t rows_size;
    uint32_t local_size; /* for each lane; a multiple of 16 */
    uint32_t local_alignment;
    uint32_t registers; /* rows that hold values from one stretch of code to another */
    bool uses_reserved_shared;
    bool uses_grid_workspace;
};

/* The vector code. It is built once for each instruction set, under its own name. */
struct handlers {
    row_fn rows[ROW_COUNT];
    effect_fn load;
    effect_fn store;
};

extern const struct handlers handlers_baseline;
extern const struct handlers handlers_avx2;

/* Reads the heading and decodes the body. The caller holds the module's lock. */
bool function_decode(struct kernels_module *module, struct function *function,
                     struct kernels_result *result);
