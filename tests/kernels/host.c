#include "host.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define FIRST_ADDRESS (UINT64_C(0xd) << 56)
#define SPACING (UINT64_C(1) << 32)
#define VARIABLE_SIZE_MAX (1u << 20)

void *
host_allocate(struct host *host, size_t size)
{
    size_t index = host->allocation_count++;
    void *bytes = calloc(1, size > 0 ? (size + 3) / 4 * 4 : 1);

    if (!bytes || index >= HOST_ALLOCATIONS_MAX)
        abort();
    /* The base is no multiple of 64, which footprints must allow for. */
    host->allocations[index] = (struct kernels_allocation){
        .base = FIRST_ADDRESS + index * SPACING + 48,
        .size = size,
        .bytes = bytes,
        .writable = true,
        .owner = &host->allocations[index],
    };
    if (index < HOST_PARAMETERS_MAX)
        host->parameters[index] = host->allocations[index].base;
    return bytes;
}

bool
host_open(struct host *host, const void *image, size_t size, unsigned flags)
{
    KERNELS->close(host->module);
    host->module = KERNELS->open(image, size, 87, flags, &host->result);
    if (!host->module)
        return false;

    size_t count = KERNELS->variable_count(host->module);
    struct kernels_allocation *allocations = &host->allocations[host->allocation_count];

    for (size_t i = 0; i < count; i++) {
        const struct kernels_variable *variable = KERNELS->variable(host->module, i);

        if (host->allocation_count == HOST_ALLOCATIONS_MAX || variable->size > VARIABLE_SIZE_MAX) {
            host->result.status = KERNELS_NO_MEMORY;
            return dls_because(host->result.reason, "its variables are too much for this host");
        }
        host_allocate(host, variable->size);
        allocations[i].writable = !variable->is_constant;
        host->variables[i] = allocations[i].base;
    }
    for (size_t i = 0; i < count; i++) {
        if (!KERNELS->initialize(host->module, i, host->variables, allocations[i].bytes,
                                 &host->result))
            return false;
    }
    return true;
}

static bool
find(void *data, uint64_t address, struct kernels_allocation *allocation)
{
    const struct host *host = data;
    uint64_t index = (address - FIRST_ADDRESS + SPACING / 2) / SPACING;

    if (index >= host->allocation_count)
        return false;
    *allocation = host->allocations[index];
    return true;
}

static void
touched(void *data, struct kernels_footprint *footprint)
{
    struct host *host = data;
    const struct kernels_allocation *own = footprint->allocation.owner;

    host->footprints[own - host->allocations][footprint->access] = footprint;
}

static bool
progress(void *data)
{
    struct host *host = data;

    host->progress_calls++;
    return host->progress_calls != host->cancel_at;
}

static void
print(void *data, const char *text, size_t length)
{
    struct host *host = data;

    dls_append(host->printed, sizeof(host->printed), "%.*s", (int)length, text);
}

static void
forget_launch(struct host *host)
{
    for (size_t i = 0; i < host->allocation_count; i++) {
        for (size_t access = 0; access < KERNELS_ACCESS_COUNT; access++) {
            KERNELS->free_footprint(host->footprints[i][access]);
            host->footprints[i][access] = NULL;
        }
    }
    host->progress_calls = 0;
    host->printed[0] = '\0';
}

struct kernels_launch
host_prepare(struct host *host, uint32_t blocks, uint32_t threads)
{
    forget_launch(host);
    return (struct kernels_launch){
        .grid = {blocks, 1, 1},
        .block = {threads, 1, 1},
        .dynamic_shared = host->dynamic_shared,
        .parameters = host->parameters,
        .parameter_size = sizeof(host->parameters),
        .variables = host->variables,
        .step_limit = host->step_limit,
        .host = {host, find, touched, progress, print, NULL, NULL},
    };
}

enum kernels_status
host_launch(struct host *host, struct kernels_kernel *kernel, uint32_t blocks, uint32_t threads)
{
    struct kernels_launch launch = host_prepare(host, blocks, threads);

    KERNELS->launch(kernel, &launch, &host->result);
    return host->result.status;
}

void
host_clear(struct host *host)
{
    forget_launch(host);
    KERNELS->close(host->module);
    for (size_t i = 0; i < host->allocation_count; i++)
        free(host->allocations[i].bytes);
    memset(host, 0, sizeof(*host));
}
