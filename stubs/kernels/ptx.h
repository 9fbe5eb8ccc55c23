/*
 * A module, once it has been indexed.
 *
 * A module has one unit for each source file that went into it. Opening it only finds where each
 * function and variable is in the text. A function is decoded when a kernel that needs it is first
 * used, so that a module of a thousand kernels opens quickly, and so that an instruction which is
 * not known here refuses only the kernels that reach it.
 */
#pragma once

#include "lexer.h"

/* Generic addresses of what is not global memory. The top byte tells which window it is. */
#define WINDOW_MASK (UINT64_C(0xff) << 56)
#define WINDOW_SHARED (UINT64_C(0x7e) << 56)
#define WINDOW_LOCAL (UINT64_C(0x7d) << 56)
#define WINDOW_PARAM (UINT64_C(0x7c) << 56)
#define WINDOW_FUNCTION (UINT64_C(0x7b) << 56)

/* As on a GPU, shared memory starts with a part that only cooperative groups use. */
#define SHARED_RESERVED 1024u

/* The scope, in a module's names, of those that all its units see. */
#define SCOPE_LINKED 0

struct source_file {
    const char *path;
    bool in_toolkit; /* one of CUDA's own headers, whose lines mean little to a user */
};

struct unit {
    char *text;           /* owned; ends with a zero */
    uint32_t scope;       /* of its private names */
    uint32_t ptx_version; /* 85 for 8.5 */
    uint32_t architecture;
    struct dls_map files; /* from a file's number plus one to its source_file */
};

struct variable {
    struct kernels_variable facts;
    enum space space;
    enum type type;
    bool is_dynamic; /* `extern __shared__`, whose size a launch gives */
    bool is_texture;
    size_t index; /* among those that the host stores */
    const struct unit *unit;
    const char *initializer; /* in the unit's text, or NULL */
};

/* A kernel's parameters are in the launch. Any other function's are in its local memory. */
struct signature {
    struct kernels_parameter *parameters;
    struct slice *names;
    uint32_t count;
    uint32_t result_count; /* results come first in both arrays */
    uint32_t size;
    uint32_t alignment;
    uint32_t max_threads;
    uint32_t required_block[3]; /* zeros if any will do */
    uint32_t max_registers;
};

struct function {
    const char *name;
    const struct unit *unit;
    const char *heading; /* in the unit's text, after `.entry` or `.func` */
    uint32_t index;
    struct kernels_kernel *kernel; /* NULL for a device function */

    /* The module's lock guards these until `code` or `refusal` is set. Then they never change. */
    struct signature signature;
    const struct code *code;
    const struct kernels_result *refusal;
};

/* Exactly one of the two pointers is set. */
struct symbol {
    struct function *function;
    struct variable *variable;
    bool is_weak;
};

struct shared_place {
    const struct variable *variable;
    uint32_t address;
};

struct kernels_kernel {
    struct kernels_module *module;
    struct function *function;
    uint32_t registers; /* by its machine code; 0 if there is none */

    /* The module's lock guards these until `is_linked` is set. Then they never change. */
    bool is_linked;
    bool uses_reserved_shared;
    bool uses_grid_workspace;
    struct shared_place *shared;
    uint32_t shared_count;
    uint32_t shared_size;     /* static */
    uint32_t static_end;      /* the address after it. Its arrays have gaps between them. */
    uint32_t dynamic_address; /* where dynamic shared memory starts */
};

/* Everything that a module points to is in its arena, unless it says that it is owned. */
struct kernels_module {
    dls_mutex lock; /* guards the arena once the module is open */
    struct arena arena;
    const struct handlers *handlers; /* static */
    struct dls_map names;            /* of symbols */
    uint32_t gpu;                    /* its compute capability */
    size_t text_size;
    uint64_t constant_size;

    struct unit *units;
    uint32_t unit_count;
    struct function **functions;
    uint32_t function_count;
    struct kernels_kernel **kernels;
    size_t kernel_count;
    struct variable **variables; /* those that the host stores */
    size_t variable_count;
};

/* ---- index.c ---- */

bool index_unit(struct kernels_module *module, struct unit *unit, struct kernels_result *result);
/* What `name` means in `unit`, or in any unit if that is NULL. Returns NULL if nothing. */
const struct symbol *symbol_find(const struct kernels_module *module, const struct unit *unit,
                                 struct slice name);

/* ---- initializer.c ---- */

uint64_t function_address(const struct kernels_module *module, const struct function *function);
/* NULL if `address` is not that of one of the module's device functions. */
struct function *function_at(const struct kernels_module *module, uint64_t address);
/* Fails if the host has given the variable no address. */
bool variable_address(const struct variable *variable, const uint64_t *addresses, uint64_t *address,
                      struct kernels_result *result);
bool variable_initialize(const struct kernels_module *module, size_t index,
                         const uint64_t *addresses, void *bytes, struct kernels_result *result);

/* ---- link.c ---- */

/* These take the module's lock, and do their work only once. */
bool function_prepare(struct kernels_module *module, struct function *function,
                      struct kernels_result *result);
bool kernel_link(struct kernels_kernel *kernel, struct kernels_result *result);
bool kernel_describe(struct kernels_kernel *kernel, struct kernels_attributes *attributes,
                     struct kernels_result *result);
/* Fails if nothing that the kernel is known to call declares the variable. */
bool kernel_shared_address(const struct kernels_kernel *kernel, const struct variable *variable,
                           uint64_t *address, struct kernels_result *result);
