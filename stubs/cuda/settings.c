/* A context's flags, limits and preferences. The fake keeps them, and none changes what it does. */
#include "driver.h"

#include <string.h>

#define ALL_FLAGS 0xff
#define STACK_MAX (512 << 10)
#define STACK_UNIT 16
#define FETCH_MAX 128
/* The version of the API in which pointers and sizes grew to 64 bits. */
#define CONTEXT_API_VERSION 3020

bool
are_context_flags(unsigned flags)
{
    unsigned scheduling = flags & CU_CTX_SCHED_MASK;

    return flags <= ALL_FLAGS && (scheduling & (scheduling - 1)) == 0;
}

void
reset_settings(struct context *context)
{
    /* These are CUDA's documented defaults, and are assumed to be an Orin's. */
    static const size_t limits[LIMIT_COUNT] = {
        [CU_LIMIT_STACK_SIZE] = 1024,
        [CU_LIMIT_PRINTF_FIFO_SIZE] = 1 << 20,
        [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20,
        [CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH] = 2,
        [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
        [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64,
    };

    memcpy(context->limits, limits, sizeof(limits));
    context->flags = 0;
    context->has_printed = false;
    context->cache_preference = CU_FUNC_CACHE_PREFER_NONE;
}

DLS_EXPORT CUresult
cuDevicePrimaryCtxGetState(CUdevice device, unsigned int *flags, int *active)
{
    DLF_SCOPE int status = driver_begin_on(__func__, flags && active, device);
    const struct context *context = require_primary_context(&status);

    if (context && flags && active) {
        *flags = context->flags;
        *active = context->active;
    }
    return status;
}

DLS_EXPORT CUresult
cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned int flags)
{
    DLF_SCOPE int status = driver_begin_on(__func__, are_context_flags(flags), device);
    struct context *context = require_primary_context(&status);

    if (context)
        context->flags = flags;
    return status;
}

DLS_EXPORT CUresult
cuCtxGetFlags(unsigned int *flags)
{
    DLF_SCOPE int status = driver_begin(__func__, flags);
    const struct context *context = require_context(&status);

    if (context)
        *flags = context->flags;
    return status;
}

DLS_EXPORT CUresult
cuCtxSetFlags(unsigned int flags)
{
    DLF_SCOPE int status = driver_begin(__func__, are_context_flags(flags));
    struct context *context = require_context(&status);

    if (context)
        context->flags = flags;
    return status;
}

DLS_EXPORT CUresult
cuCtxGetApiVersion(CUcontext context, unsigned int *version)
{
    DLF_SCOPE int status = driver_begin(__func__, version);

    if (require_given_context(context, &status))
        *version = CONTEXT_API_VERSION;
    return status;
}

DLS_EXPORT CUresult
cuCtxGetId(CUcontext context, unsigned long long *id)
{
    DLF_SCOPE int status = driver_begin(__func__, id);
    const struct context *found = require_given_context(context, &status);

    if (found)
        *id = found->object.number;
    return status;
}

static size_t *
require_limit(CUlimit limit, int *status)
{
    struct context *context = require_healthy_context(status);

    if (context && (unsigned)limit >= LIMIT_COUNT)
        *status =
            dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                       "there is no limit %d; pass one from 0 to %d", (int)limit, LIMIT_COUNT - 1);
    return *status ? NULL : &context->limits[limit];
}

DLS_EXPORT CUresult
cuCtxGetLimit(size_t *value, CUlimit limit)
{
    DLF_SCOPE int status = driver_begin(__func__, value);
    const size_t *kept = require_limit(limit, &status);

    if (kept)
        *value = *kept;
    return status;
}

DLS_EXPORT CUresult
cuCtxSetLimit(CUlimit limit, size_t value)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    size_t *kept = require_limit(limit, &status);

    if (!kept)
        return status;
    if ((limit == CU_LIMIT_STACK_SIZE && value > STACK_MAX) ||
        (limit == CU_LIMIT_MAX_L2_FETCH_GRANULARITY && value > FETCH_MAX))
        return dlf_refuse(
            CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
            "limit %d cannot be %zu; keep a stack to 512 KiB, and a fetch to 128 bytes", (int)limit,
            value);
    if (limit == CU_LIMIT_PRINTF_FIFO_SIZE && current_context()->has_printed)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "a kernel has used printf already; set this limit before that");
    if (limit == CU_LIMIT_STACK_SIZE)
        value = (value + STACK_UNIT - 1) / STACK_UNIT * STACK_UNIT;
    *kept = value;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuCtxGetCacheConfig(CUfunc_cache *preference)
{
    DLF_SCOPE int status = driver_begin(__func__, preference);
    const struct context *context = require_healthy_context(&status);

    if (context)
        *preference = context->cache_preference;
    return status;
}

DLS_EXPORT CUresult
cuCtxSetCacheConfig(CUfunc_cache preference)
{
    DLF_SCOPE int status =
        driver_begin(__func__, (unsigned)preference <= CU_FUNC_CACHE_PREFER_EQUAL);
    struct context *context = require_healthy_context(&status);

    if (context)
        context->cache_preference = preference;
    return status;
}

DLS_EXPORT CUresult
cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    if (!require_context(&status))
        return status;
    if (least)
        *least = 0;
    if (greatest)
        *greatest = GREATEST_PRIORITY;
    return CUDA_SUCCESS;
}

/* No profiler is attached, and then the real calls do nothing either. */
static int
switch_profiler(const char *call)
{
    DLF_SCOPE int status = driver_begin(call, true);

    require_context(&status);
    return status;
}

DLS_EXPORT CUresult
cuProfilerStart(void)
{
    return switch_profiler(__func__);
}

DLS_EXPORT CUresult
cuProfilerStop(void)
{
    return switch_profiler(__func__);
}
