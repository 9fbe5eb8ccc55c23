/*
 * Stream-ordered allocation. Memory is allocated at the call, and released when its stream reaches
 * the free. A pool only counts: it keeps nothing back for later.
 *
 * What a graph allocates keeps its address for as long as the graph lives. Each launch gives it to
 * the program, and it must be freed before the next.
 */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

struct pool {
    struct dlf_object object;
    uint64_t limit; /* 0 if it has none */
    uint64_t used, reserved;
    /* By attribute. Those of what is in use now are left out. */
    uint64_t settings[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
};

struct release {
    struct dlf_work work;
    struct dlf_range *range; /* held */
};

/* An allocation or a free in a graph. */
struct memory_operation {
    struct operation operation;
    struct dlf_range *range; /* held */
    bool frees_own;          /* its own graph allocates the memory */
};

static CUmemoryPool default_pool, current_pool;

static struct pool *
pool_new(int *status)
{
    struct pool *pool = *status ? NULL : dlf_create(DLF_MEMORY_POOL, sizeof(*pool), NULL);

    if (!pool) {
        *status = *status ? *status : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
        return NULL;
    }
    pool->settings[CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES] = true;
    pool->settings[CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC] = true;
    pool->settings[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES] = true;
    return pool;
}

static struct pool *
require_pool(CUmemoryPool handle, int *status)
{
    return dlf_require(handle, DLF_MEMORY_POOL, CUDA_ERROR_INVALID_VALUE, status);
}

static struct pool *
require_default_pool(int *status)
{
    struct pool *pool = dlf_lookup(default_pool, DLF_MEMORY_POOL);

    if (pool)
        return *status ? NULL : pool;
    pool = pool_new(status);
    if (pool) {
        dlf_exempt(pool);
        default_pool = pool->object.handle;
    }
    return pool;
}

static struct pool *
require_current_pool(int *status)
{
    struct pool *pool = dlf_lookup(current_pool, DLF_MEMORY_POOL);

    return pool && !*status ? pool : require_default_pool(status);
}

DLS_EXPORT CUresult
cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, pool, device);
    const struct pool *found = require_default_pool(&status);

    if (found)
        *pool = found->object.handle;
    return status;
}

DLS_EXPORT CUresult
cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, pool, device);
    const struct pool *found = require_current_pool(&status);

    if (found)
        *pool = found->object.handle;
    return status;
}

DLS_EXPORT CUresult
cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
    DLF_SCOPE int status = driver_begin_on(__func__, true, device);

    if (require_pool(pool, &status))
        current_pool = pool;
    return status;
}

DLS_EXPORT CUresult
cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    DLF_SCOPE int status = driver_begin(__func__, pool && properties);

    if (status || !pool || !properties)
        return status;
    if (properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED || properties->handleTypes ||
        properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_UNSUPPORTED,
                          "the fake's pools have only device memory that is not shared; ask for "
                          "that, or use cuda=real on a GPU");
    require_device(properties->location.id, &status);

    struct pool *made = pool_new(&status);

    if (made) {
        made->limit = properties->maxSize;
        *pool = made->object.handle;
    }
    return status;
}

/* What was allocated from it stays good. */
DLS_EXPORT CUresult
cuMemPoolDestroy(CUmemoryPool pool)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct pool *found = require_pool(pool, &status);

    if (found && pool == default_pool)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "this is the default pool; destroy only those that you created");
    dlf_close(found);
    return status;
}

static void
trim(struct pool *pool, uint64_t kept)
{
    if (pool->reserved > kept)
        pool->reserved = kept > pool->used ? kept : pool->used;
}

DLS_EXPORT CUresult
cuMemPoolTrimTo(CUmemoryPool pool, size_t kept)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct pool *found = require_pool(pool, &status);

    if (found)
        trim(found, kept);
    return status;
}

static bool
is_attribute(CUmemPool_attribute attribute)
{
    return attribute >= CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES &&
           attribute <= CU_MEMPOOL_ATTR_USED_MEM_HIGH;
}

static bool
is_switch(CUmemPool_attribute attribute)
{
    return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
}

static bool
is_current_use(CUmemPool_attribute attribute)
{
    return attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT ||
           attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT;
}

DLS_EXPORT CUresult
cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    DLF_SCOPE int status = driver_begin(__func__, value && is_attribute(attribute));
    const struct pool *found = require_pool(pool, &status);

    if (!found || !value)
        return status;
    if (is_switch(attribute))
        *(int *)value = (int)found->settings[attribute];
    else if (attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
        *(uint64_t *)value = found->reserved;
    else
        *(uint64_t *)value = is_current_use(attribute) ? found->used : found->settings[attribute];
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    DLF_SCOPE int status =
        driver_begin(__func__, value && is_attribute(attribute) && !is_current_use(attribute));
    struct pool *found = require_pool(pool, &status);

    if (!found || !value)
        return status;
    if (is_switch(attribute))
        found->settings[attribute] = *(int *)value != 0;
    else if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        found->settings[attribute] = *(uint64_t *)value;
    else if (*(uint64_t *)value == 0)
        found->settings[attribute] = found->used;
    else
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "a pool's highest use can only be reset; pass 0");
    return CUDA_SUCCESS;
}

static void
count_allocation(struct pool *pool, size_t size)
{
    pool->used += size;
    if (pool->reserved < pool->used)
        pool->reserved = pool->used;
    if (pool->settings[CU_MEMPOOL_ATTR_USED_MEM_HIGH] < pool->used)
        pool->settings[CU_MEMPOOL_ATTR_USED_MEM_HIGH] = pool->used;
    if (pool->settings[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH] < pool->used)
        pool->settings[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH] = pool->used;
}

void
pool_count_free(void *object, size_t size)
{
    struct pool *pool = object;

    pool->used -= size;
    trim(pool, pool->settings[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]);
}

/* ---- Work ---- */

static struct dlf_range *
range_of(const struct operation *operation)
{
    return ((const struct memory_operation *)operation)->range;
}

static void
end_release(struct dlf_work *work)
{
    struct dlf_range *range = ((struct release *)work)->range;

    /* A graph may have been launched since, and have given the memory to the program again. */
    if (--range->queued_frees == 0 && !range->is_live)
        memory_release(range);
    dlf_unref(range);
}

/* The stream has been ordered. */
static int
queue_release(struct dlf_range *range, struct stream *stream)
{
    static const struct dlf_work_type type = {.noun = "a free", .end = end_release};
    struct release *release = malloc(sizeof(*release));

    if (!release)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    *release = (struct release){.work.type = &type, .range = dlf_ref(range)};
    range->queued_frees++;
    memory_disown(range);
    dlf_declare(&release->work, &(struct dlf_access){.block = range->block,
                                                     .mode = DLF_WRITE,
                                                     .size = range->block->size,
                                                     .frees = true});
    dlf_push(&stream->queue, &release->work);
    return 0;
}

/* ---- Graphs ---- */

static int
check_allocation(struct operation *operation, struct context *context)
{
    const struct dlf_range *range = range_of(operation);

    (void)context;
    if (range->graph && !range->is_live)
        return 0;
    return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_CAPTURE,
                      "what the graph allocates at %s is still there from its last launch; free it "
                      "first, or instantiate with cudaGraphInstantiateFlagAutoFreeOnLaunch",
                      dlf_site_line(operation->site));
}

static int
replay_allocation(struct operation *operation, struct stream *stream)
{
    struct dlf_range *range = range_of(operation);

    (void)stream;
    memory_revive(range);
    count_allocation(range->pool, range->block->size);
    return 0;
}

static void
destroy_allocation(void *operation)
{
    struct dlf_range *range = range_of(operation);

    /* If the program has the memory, that outlives the graph. So it does until a queued free. */
    range->graph = NULL;
    if (!range->is_live && !range->queued_frees)
        memory_release(range);
    dlf_unref(range);
}

static int
check_release(struct operation *operation, struct context *context)
{
    (void)context;
    if (((struct memory_operation *)operation)->frees_own || range_of(operation)->is_live)
        return 0;
    return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNKNOWN_POINTER,
                      "what the graph frees at %s is not allocated; launch the graph that "
                      "allocates it first",
                      dlf_site_line(operation->site));
}

static int
replay_release(struct operation *operation, struct stream *stream)
{
    return queue_release(range_of(operation), stream);
}

static void
destroy_release(void *operation)
{
    dlf_unref(range_of(operation));
}

int
pool_free_leftover(struct operation *operation, struct stream *stream)
{
    if (operation->type->node_type != CU_GRAPH_NODE_TYPE_MEM_ALLOC || !range_of(operation)->is_live)
        return 0;
    return queue_release(range_of(operation), stream);
}

/* Takes the new range back from the program until a launch. */
static int
capture_allocation(struct dlf_range *range, struct stream *stream)
{
    static const struct operation_type type = {CU_GRAPH_NODE_TYPE_MEM_ALLOC, check_allocation,
                                               replay_allocation};
    int status = 0;
    struct memory_operation *made =
        operation_new(&type, sizeof(*made), destroy_allocation, &status);

    if (!made) {
        memory_release(range);
        return status;
    }
    made->range = dlf_ref(range);
    range->graph = capture_graph(stream->capture);
    memory_disown(range);
    return stream_submit(stream, &made->operation);
}

static int
capture_release(CUdeviceptr memory, struct stream *stream)
{
    static const struct operation_type type = {CU_GRAPH_NODE_TYPE_MEM_FREE, check_release,
                                               replay_release};
    struct dlf_range *range = dlf_range_at(memory);
    int status = 0;

    if (!range || !range->graph || memory != dlf_range_start(range))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_CAPTURE,
                          "%p is not the start of what a graph allocates, and a capture can free "
                          "nothing else; free it outside the capture",
                          (void *)(uintptr_t)memory);

    struct memory_operation *made = operation_new(&type, sizeof(*made), destroy_release, &status);

    if (!made)
        return status;
    made->range = dlf_ref(range);
    made->frees_own = range->graph == capture_graph(stream->capture);
    return stream_submit(stream, &made->operation);
}

/* ---- The calls ---- */

static int
allocate(CUdeviceptr *memory, size_t size, struct pool *pool, CUstream handle)
{
    int status = 0;
    struct stream *stream = require_working_stream(handle, &status);

    *memory = 0;
    if (!stream || !size)
        return status;
    if (pool->limit && size > pool->limit - pool->used)
        return dlf_refuse(CUDA_ERROR_OUT_OF_MEMORY, MSG_OUT_OF_MEMORY,
                          "%zu bytes are more than is left of the pool's %" PRIu64
                          "; free some, or make a larger pool",
                          size, pool->limit);
    if (!stream->capture)
        status = stream_order(stream);

    struct dlf_range *range = memory_allocate(stream->context, size, DLF_DEVICE_MEMORY, &status);

    if (!range)
        return status;
    range->pool = dlf_ref(pool);
    count_allocation(pool, size);
    *memory = dlf_range_start(range);
    return stream->capture ? capture_allocation(range, stream) : 0;
}

DLS_EXPORT CUresult
cuMemAllocAsync(CUdeviceptr *memory, size_t size, CUstream stream)
{
    DLF_SCOPE int status = driver_begin(__func__, memory);
    struct pool *pool = require_current_pool(&status);

    return pool ? allocate(memory, size, pool, stream) : status;
}

DLS_EXPORT CUresult
cuMemAllocFromPoolAsync(CUdeviceptr *memory, size_t size, CUmemoryPool pool, CUstream stream)
{
    DLF_SCOPE int status = driver_begin(__func__, memory);
    struct pool *found = require_pool(pool, &status);

    return found ? allocate(memory, size, found, stream) : status;
}

DLS_EXPORT CUresult
cuMemFreeAsync(CUdeviceptr memory, CUstream stream)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct stream *on = require_working_stream(stream, &status);

    if (!on || !memory)
        return status;
    if (on->capture)
        return capture_release(memory, on);

    struct dlf_range *range =
        require_allocation(memory, 1 << DLF_DEVICE_MEMORY | 1 << DLF_MANAGED, &status);

    if (!range)
        return status;
    if (range->type == DLF_MANAGED)
        return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_BAD_ARGUMENT,
                          "a stream cannot free managed memory; use cudaFree");
    status = stream_order(on);
    return status ? status : queue_release(range, on);
}
