/*
 * Modules of device code, with their kernels and variables.
 *
 * One kind of module serves for a binary that nvcc's code registers, for a CUmodule and for a
 * CUlibrary, and one kind of function for a CUfunction and a CUkernel. Neither depends on a
 * context. Only the memory of variables does, and that is a storage.
 *
 * A module whose code cannot run is still a module. Its variables work, and its kernels can be
 * skipped, or refused by name when they are launched.
 */
#pragma once

#include "driver.h"
#include "kernels/kernels.h"

/* A kernel or a variable that nvcc's generated code has registered. */
struct symbol {
    struct module *module; /* borrowed */
    struct list in_module;
    enum dlf_symbol_kind kind;
    const void *host_address;
    const char *name; /* the program's */
    size_t size;
    struct function *function; /* a kernel's, once it has been used; borrowed */
};

struct variable {
    const char *name; /* the code's, or else the program's */
    size_t size;
    bool is_constant, is_managed;
    bool has_value;            /* it has been given its first, in some context */
    struct dlf_range *managed; /* borrowed; unlike other variables, it serves all contexts */
};

struct module {
    struct dlf_object object;
    const void *image;     /* the program's; not read once the module is open */
    size_t image_size;     /* 0 if that is unknown */
    struct list symbols;   /* owned */
    struct list functions; /* each has a handle until the module loses its own */
    struct list storages;  /* owned */

    bool is_open;                   /* whether the rest has been filled in */
    struct kernels_module *code;    /* owned; NULL if there is none that can run, */
    struct kernels_result *refusal; /* owned; and then this says why */
    /* Owned. The code's come first, in its order, and then those that only the program names. */
    struct variable *variables;
    size_t variable_count;
};

struct function {
    struct dlf_object object;
    struct module *module; /* held */
    struct list in_module;
    bool announced; /* as skipped */
    /* Since the reset that `epoch` counts: each shape's launches, and the keys of what was found.
     */
    struct dls_map launch_counts, findings;
    uint64_t epoch;

    bool is_prepared;                     /* whether the rest has been filled in */
    char *title;                          /* owned: the name as people write it */
    struct kernels_kernel *kernel;        /* the module's; NULL if it cannot run, */
    char *refusal;                        /* owned; and then this says why */
    struct kernels_attributes attributes; /* a refused kernel has the least strict ones */
    int most_dynamic_shared, carveout;    /* the program may set these */
    char name[];
};

/* A module's variables in one context. */
struct storage {
    struct module *module;   /* borrowed */
    struct context *context; /* borrowed */
    bool owns_module;        /* it is a CUmodule, which goes when its context does */
    struct list in_module, in_context;
    uint64_t addresses[]; /* one for each variable; 0 if its first value cannot be worked out */
};

/* A kernel with its shape and arguments. */
struct launch {
    struct operation operation;
    struct function *function; /* held */
    bool is_cooperative;
    struct kernels_launch shape; /* without its variables and its host */
    uint8_t parameters[];        /* as many as the function has */
};

/* ---- interpreter.c ---- */

/* NULL until load_interpreter() has succeeded. */
extern const struct kernels_api *interpreter;
/* Gives up the lock. If it fails, `result` is a refusal that says why. */
bool load_interpreter(struct kernels_result *result);

/* ---- module.c ---- */

/* NULL if out of memory. */
struct module *module_new(const void *image, size_t image_size);
/* Learns what is in the module, unless that has been done. Gives up the lock. */
int module_open(struct module *module);
/* Refuses an open module that has no code for this GPU. `name` is what is wanted of it. */
int module_check_gpu(const struct module *module, const char *name);
/* Withdraws its handle and those of its kernels, and frees its variables. */
void module_close(struct module *module);
struct function *function_new(struct module *module, const char *name, int *status);
/* A function that is prepared. Gives up the lock, so call it before any other require_. */
struct function *require_function(CUfunction handle, int *status);

/* ---- function.c ---- */

/* The most that a block can have, by the kernel's launch bound and its registers. */
int most_threads(const struct function *function);
/* How many blocks a multiprocessor holds at once. */
int active_blocks(const struct function *function, int threads, size_t dynamic_shared);

/* ---- variable.c ---- */

/* The variables of an open module in `context`, which are made at the first call. */
struct storage *require_storage(struct module *module, struct context *context, int *status);
/* The same for one variable. NULL with a status of 0 if the module has none of this name. */
const struct dlf_range *find_variable(struct module *module, struct context *context,
                                      const char *name, int *status);
void release_variables(struct module *module);

/* ---- sampling.c ---- */

/* Counts the launch, and returns whether it gets the checks inside a kernel. */
bool launch_is_checked(const struct launch *launch);
/* Says something of a kernel, with the line of its launch, which may be NULL. */
void say_of_launch(dlashim_log_level level, enum dls_message id, struct dlf_site *launch,
                   const char *text);
/* Says it, unless it has been said. `launch` may be NULL. */
void function_report(struct function *function, const struct kernels_finding *finding,
                     struct dlf_site *launch);

/* ---- execution.c ---- */

/* Queues a launch that has passed every check. */
int queue_kernel(struct launch *launch, const struct storage *storage, struct stream *stream);
