/*
 * Runs CUDA kernels on the CPU, by interpreting their PTX.
 *
 * This is all that the optional module exports, and only the same release of dlashim may call it.
 * The interpreter knows nothing of CUDA's API and owns no device memory. Its caller, the host,
 * opens a module, gives each of the module's variables an address, and launches kernels. A launch
 * runs on the calling thread. It asks the host what lies behind each device address, and tells it
 * afterwards exactly which bytes were touched.
 *
 * Any function may be called on several threads at once, on one module too, except that nothing
 * else may be using a module or a footprint while it is being freed.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KERNELS_MODULE_ENTRY "dlashim_kernels_module"

/* ---- Limits. Anything larger is refused. ---- */

#define KERNELS_TEXT_MAX ((size_t)512 << 20)      /* bytes of PTX in a module, once unpacked */
#define KERNELS_INSTRUCTIONS_MAX (1u << 20)       /* in one function, and as many registers */
#define KERNELS_THREADS_MAX 1024u                 /* in a block */
#define KERNELS_PARAMETERS_MAX 32764u             /* bytes, for one kernel */
#define KERNELS_SHARED_MAX (256u << 10)           /* bytes for a block, static and dynamic */
#define KERNELS_STACK_MAX (512u << 10)            /* bytes of local memory for a thread */
#define KERNELS_DEPTH_MAX 1024u                   /* nested calls */
#define KERNELS_STEPS_DEFAULT (UINT64_C(1) << 31) /* see kernels_launch.step_limit */

/* ---- Results ---- */

enum kernels_status {
    KERNELS_OK,
    KERNELS_CANCELLED, /* the host's `progress` returned false */

    /* Refusals. Nothing has run, unless `started` says so. */
    KERNELS_NO_PTX,      /* the image holds only machine code (SASS) or LTO code */
    KERNELS_OTHER_GPU,   /* it holds nothing that the GPU could run */
    KERNELS_LATER_PTX,   /* its PTX is of a version that no driver knows */
    KERNELS_BAD_IMAGE,   /* the image or its PTX is damaged, or is past a limit */
    KERNELS_UNSUPPORTED, /* it needs a feature, an instruction or a library that is not here */
    KERNELS_BAD_LAUNCH,  /* the shape or the parameters do not suit the kernel */
    KERNELS_NO_MEMORY,

    /* Faults. The kernel stopped at the first one, and what it had written stays written. */
    KERNELS_ILLEGAL_ADDRESS,
    KERNELS_MISALIGNED,
    KERNELS_ASSERT,
    KERNELS_TRAP,    /* `trap`, or a barrier or warp operation with impossible operands */
    KERNELS_ENDLESS, /* a deadlock, or the step limit */
    KERNELS_STACK_OVERFLOW
};

static inline bool
kernels_is_fault(enum kernels_status status)
{
    return status >= KERNELS_ILLEGAL_ADDRESS;
}

/* A block of device memory. Its bytes must be there up to the next multiple of 4. */
struct kernels_allocation {
    uint64_t base; /* its device address, below 2^60 */
    uint64_t size;
    void *bytes; /* where the interpreter reaches it; equal to `base` modulo 16 */
    bool writable;
    void *owner; /* the host's; only handed back */
};

/* Text here comes from the image, so the host escapes it before printing. Long text is cut. */
struct kernels_result {
    enum kernels_status status;
    bool started;     /* whether any of the kernel ran */
    char kernel[512]; /* demangled; empty if the result is about a whole module */
    char reason[1024];
    const char *cure; /* static: the way round, or "" */

    /* The rest is for faults. */
    char file[512]; /* empty without -lineinfo or -G */
    uint32_t line;
    uint32_t block[3];
    uint32_t thread[3];
    uint64_t address;   /* for KERNELS_ILLEGAL_ADDRESS and KERNELS_MISALIGNED */
    bool is_stray_read; /* it read global memory outside every allocation */
    bool went_on;       /* see kernels_launch.stray_read */
    /* What `find` gave for that address. Its size is 0 for shared and local memory, or if none. */
    struct kernels_allocation nearest;
};

/* ---- Modules ---- */

struct kernels_module;
struct kernels_kernel; /* belongs to its module */

enum kernels_open_flags {
    KERNELS_BASELINE = 1 /* does without AVX2 even if the CPU has it */
};

struct kernels_variable {
    const char *name; /* mangled, as a program registers it; belongs to the module */
    uint64_t size;
    uint32_t alignment;
    bool is_constant; /* `__constant__`, which kernels must not write */
    bool is_managed;
};

struct kernels_parameter {
    uint32_t offset;
    uint32_t size;
};

struct kernels_attributes {
    /* These three are set even if the kernel is refused, unless its heading is unreadable. */
    const struct kernels_parameter *parameters; /* belong to the module */
    uint32_t parameter_count;
    uint32_t parameter_size; /* up to the end of the last one */

    uint32_t shared_size;   /* static, with that of the functions that it calls */
    uint32_t local_size;    /* of the kernel's own frame */
    uint64_t constant_size; /* of the whole module */
    uint32_t registers;     /* that of the GPU's machine code, or else an estimate up to 64 */
    uint32_t max_threads;   /* from `.maxntid` or `.reqntid`, or else KERNELS_THREADS_MAX */
    uint32_t ptx_version;   /* of the language: 85 for 8.5 */
    uint32_t architecture;  /* 87 for compute_87, which CUDA calls a function's PTX version */
    /*
     * It looks for the workspace by which the blocks of a cooperative launch wait for one another.
     * It finds none, as in an ordinary launch on a GPU, so a host must refuse a cooperative one.
     */
    bool uses_grid_workspace;
};

/* ---- Footprints ---- */

enum kernels_access {
    KERNELS_READ,
    KERNELS_WRITE,
    /* These three are meant to be concurrent, so they do not race with one another. */
    KERNELS_ATOMIC_READ,  /* a volatile, relaxed or acquiring load */
    KERNELS_ATOMIC_WRITE, /* such a store, or an atomic operation, which also reads */
    KERNELS_SYSTEM_WRITE, /* one of those that the CPU is meant to see too */
    KERNELS_ACCESS_COUNT
};

/*
 * The bytes of one allocation that one launch touched in one way. It takes a bit for each byte near
 * those and does not depend on its module. A resize makes a run for every pixel, so it is far
 * cheaper to keep a footprint, and ask for `runs` only where `begin` and `end` overlap something,
 * than to copy it.
 */
struct kernels_footprint {
    struct kernels_allocation allocation;
    enum kernels_access access;
    uint64_t begin; /* the offset of the lowest byte */
    uint64_t end;   /* one past the highest */
};

struct kernels_run {
    uint64_t offset; /* in the allocation */
    uint64_t size;
};

/* ---- Textures and surfaces ---- */

struct kernels_texture {
    uint64_t address; /* of its first texel, in memory that `find` knows */
    uint64_t pitch;
    uint32_t width, height; /* in texels */
    uint8_t channels;
    uint8_t channel_size; /* in bytes */
    enum kernels_channel {
        KERNELS_UNSIGNED,
        KERNELS_SIGNED,
        KERNELS_FLOAT
    } channel;

    /* The rest is not for surfaces. */
    enum kernels_addressing {
        KERNELS_WRAP,
        KERNELS_CLAMP,
        KERNELS_MIRROR,
        KERNELS_BORDER
    } addressing[2];
    bool filters;
    bool normalises_coordinates;
    bool normalises_values;
    uint32_t border[4]; /* the bits of each channel's result */
};

/* ---- What the checks inside a launch find ---- */

struct kernels_finding {
    enum kernels_finding_kind {
        KERNELS_RACE,
        KERNELS_UNWRITTEN_READ,
        KERNELS_OVERRUN,
        KERNELS_UNEVEN_BARRIER
    } kind;
    bool is_certain; /* No correct kernel does it. */
    uint64_t key;    /* the same in each launch that does this at the same lines */
    const char *text;
    struct {
        const char *file; /* NULL if it is unknown, or there is only one; the module owns it */
        uint32_t line;
    } places[2];
};

/* ---- Launches ---- */

/* Each is called on the launching thread, with none of the interpreter's locks held. */
struct kernels_host {
    void *data;
    /*
     * Gives the allocation that holds `address`. If none does, it gives the nearest, for the
     * fault's message, or returns false. The host keeps the allocation until the launch returns.
     * Each is asked for once in a launch, and again only for a fault or a stray read.
     */
    bool (*find)(void *data, uint64_t address, struct kernels_allocation *allocation);
    /*
     * Called at the end of a launch, however it ended, for each footprint that is not empty, in
     * order of address. The host now owns the footprint. May be NULL, and then none is recorded.
     */
    void (*touched)(void *data, struct kernels_footprint *footprint);
    /* Called every few milliseconds of work. Returning false cancels the launch. May be NULL. */
    bool (*progress)(void *data);
    /* The whole text of one thread's printf, borrowed for the call. May be NULL. */
    void (*print)(void *data, const char *text, size_t length);
    /* Describes a texture or a surface object, or returns false. May be NULL. */
    bool (*texture)(void *data, uint64_t handle, bool is_surface, struct kernels_texture *texture);
    /* Takes a finding, borrowed for the call. If this is NULL, the launch is quicker and unchecked.
     */
    void (*found)(void *data, const struct kernels_finding *finding);
};

/* All of it is borrowed until the launch returns. */
struct kernels_launch {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t dynamic_shared;
    const void *parameters; /* laid out as the kernel's attributes say */
    size_t parameter_size;  /* at least what they say */
    /* The device address of each of the module's variables. Using one that is 0 is a refusal. */
    const uint64_t *variables;
    /* A block that runs more warp instructions is KERNELS_ENDLESS. 0 asks for the default. */
    uint64_t step_limit;
    /*
     * If this is not NULL, a read of global memory outside every allocation gives zeros, and the
     * kernel goes on. The first such read is described here. Its status must start as KERNELS_OK.
     */
    struct kernels_result *stray_read;
    /* The bytes that repeat in global memory which nothing has written; all differ. May be NULL. */
    const char *fresh;
    struct kernels_host host;
};

/* Each function that takes a result fills it in, and fails unless its status is KERNELS_OK. */
struct kernels_api {
    const char *version; /* stays first in every release */

    /*
     * Opens a fat binary's wrapper, a bare fat binary, or PTX text, and indexes it. `size` is 0 if
     * it is unknown, as in CUDA's own calls: then the sizes inside are trusted, and text must end
     * with a zero. A wrapper holds pointers, so it is taken only with a size of 0. The objects of
     * an -rdc program are linked. Of several architectures, the one nearest to Orin's is taken.
     * `gpu` is a compute capability, such as 87, and code for a later one does not count. As in
     * CUDA, all of bare PTX must be sound. The image is not needed afterwards. Returns NULL on
     * failure.
     */
    struct kernels_module *(*open)(const void *image, size_t size, uint32_t gpu, unsigned flags,
                                   struct kernels_result *result);
    void (*close)(struct kernels_module *module);

    /*
     * Variables are numbered from 0. They include those that no program registers, such as the
     * strings of printf. The host gives each one device memory that `find` knows.
     */
    size_t (*variable_count)(const struct kernels_module *module);
    const struct kernels_variable *(*variable)(const struct kernels_module *module, size_t index);
    bool (*find_variable)(const struct kernels_module *module, const char *name, size_t *index);
    /*
     * Writes a variable's initial value over zeros. One variable may point to another, so this
     * needs all their addresses, as in kernels_launch.variables.
     */
    bool (*initialize)(const struct kernels_module *module, size_t index, const uint64_t *variables,
                       void *bytes, struct kernels_result *result);

    size_t (*kernel_count)(const struct kernels_module *module);
    struct kernels_kernel *(*kernel)(const struct kernels_module *module, size_t index);
    /* By mangled name. NULL if there is none, as when one object of an -rdc program lacks PTX. */
    struct kernels_kernel *(*find_kernel)(const struct kernels_module *module, const char *name);
    /* Mangled; belongs to the module. */
    const char *(*kernel_name)(const struct kernels_kernel *kernel);
    /*
     * Decodes the kernel and what it calls, unless that has been done, and checks that it can run.
     * So a host learns here of nearly every refusal, before it queues a launch.
     */
    bool (*describe)(struct kernels_kernel *kernel, struct kernels_attributes *attributes,
                     struct kernels_result *result);
    /* Makes the checks of `launch` on the shape and the sizes, and runs nothing. */
    bool (*check)(struct kernels_kernel *kernel, const struct kernels_launch *launch,
                  struct kernels_result *result);
    bool (*launch)(struct kernels_kernel *kernel, const struct kernels_launch *launch,
                   struct kernels_result *result);

    /*
     * Gives, in rising order, up to `capacity` runs of touched bytes at or after the offset `from`,
     * and returns their number. No two adjoin. To go on, pass the end of the last one.
     */
    size_t (*runs)(const struct kernels_footprint *footprint, uint64_t from,
                   struct kernels_run *runs, size_t capacity);
    /*
     * The source line that touched the byte at `offset`. Only each line's lowest and highest byte
     * are kept, so where several lines span it, this is the one with the narrowest span. `*file`
     * belongs to the footprint. Returns false if the kernel has no lines.
     */
    bool (*source)(const struct kernels_footprint *footprint, uint64_t offset, const char **file,
                   uint32_t *line);
    void (*free_footprint)(struct kernels_footprint *footprint);

    /*
     * Copies `name`, demangled if it is a C++ name and the C++ library can be loaded. A long one
     * loses the arguments of its templates.
     */
    void (*demangle)(const char *name, char *to, size_t size);
    /* Puts a result that is not KERNELS_OK into one line, with all that it knows. */
    void (*explain)(const struct kernels_result *result, char *to, size_t size);
};

typedef const struct kernels_api *(*kernels_module_entry)(void);

/* A host finds this by KERNELS_MODULE_ENTRY; only tests link to it. */
const struct kernels_api *dlashim_kernels_module(void);
