/*
 * A small host for the interpreter, for tests, fuzzers and benchmarks.
 *
 * Its device addresses are far from the bytes behind them, so a kernel that used one as a pointer
 * would crash. Its functions abort if memory runs out.
 */
#pragma once

#include "kernels/kernels.h"

enum {
    HOST_ALLOCATIONS_MAX = 32,
    HOST_PARAMETERS_MAX = 8
};

/* All zeros is a host with nothing in it. It owns all that it points to. */
struct host {
    struct kernels_module *module;
    struct kernels_allocation allocations[HOST_ALLOCATIONS_MAX];
    size_t allocation_count;
    uint64_t variables[HOST_ALLOCATIONS_MAX];

    /* For the next launch. Each parameter takes eight bytes. */
    uint64_t parameters[HOST_PARAMETERS_MAX];
    uint32_t dynamic_shared;
    uint64_t step_limit;
    unsigned cancel_at; /* the call of `progress` that cancels, or 0 */

    /* From the last launch. */
    struct kernels_result result;
    struct kernels_footprint *footprints[HOST_ALLOCATIONS_MAX][KERNELS_ACCESS_COUNT];
    unsigned progress_calls;
    char printed[1024];
};

#define KERNELS (dlashim_kernels_module())

/* How every test's PTX starts. */
#define PTX_HEADER ".version 8.0\n.target sm_87\n.address_size 64\n"

/* Returns zeroed memory. Its device address becomes the parameter with the allocation's number. */
void *host_allocate(struct host *host, size_t size);
/* Closes any earlier module, and gives each of the new one's variables an allocation. */
bool host_open(struct host *host, const void *image, size_t size, unsigned flags);
/* A launch that calls this host back, for a test to change before it runs. */
struct kernels_launch host_prepare(struct host *host, uint32_t blocks, uint32_t threads);
enum kernels_status host_launch(struct host *host, struct kernels_kernel *kernel, uint32_t blocks,
                                uint32_t threads);
void host_clear(struct host *host);
