/* Modules of device code, with their kernels and variables. */
#pragma once

#include "driver.h"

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
    const char *name; /* the program's */
    size_t size;
    bool is_constant, is_managed;
    struct dlf_range *managed; /* borrowed; unlike other variables, it serves all contexts */
};

struct module {
    struct dlf_object object;
    const void *image;     /* the program's */
    struct list symbols;   /* owned */
    struct list functions; /* each has a handle until the module loses its own */
    struct list storages;  /* owned */

    bool is_open;               /* whether the rest has been filled in */
    struct variable *variables; /* owned */
    size_t variable_count;
};

struct function {
    struct dlf_object object;
    struct module *module; /* held */
    struct list in_module;
    bool announced; /* as skipped */
    char name[];
};

/* A module's variables in one context. */
struct storage {
    struct module *module;   /* borrowed */
    struct context *context; /* borrowed */
    struct list in_module, in_context;
    uint64_t addresses[]; /* one for each variable */
};

/* ---- module.c ---- */

/* NULL if out of memory. */
struct module *module_new(const void *image);
/* Learns what is in the module, unless that has been done. */
int module_open(struct module *module);
/* Withdraws its handle and those of its kernels, and frees its variables. */
void module_close(struct module *module);
struct function *function_new(struct module *module, const char *name, int *status);

/* ---- variable.c ---- */

/* The variables of an open module in `context`, which are made at the first call. */
const struct storage *require_storage(struct module *module, struct context *context, int *status);
/* The same for one variable. NULL with a status of 0 if the module has none of this name. */
const struct dlf_range *find_variable(struct module *module, struct context *context,
                                      const char *name, int *status);
void release_variables(struct module *module);
