/* The driver's functions that differ from one of its public header's only in their parameters. */
#include "driver.h"

DLS_EXPORT CUresult
cuCtxCreate_v2(CUcontext *context, unsigned int flags, CUdevice device)
{
    return cuCtxCreate_v4(context, NULL, flags, device);
}

DLS_EXPORT CUresult
cuCtxCreate_v3(CUcontext *context, void *affinities, int count, unsigned int flags, CUdevice device)
{
    (void)affinities, (void)count;
    return cuCtxCreate_v4(context, NULL, flags, device);
}

/* The fake finds nothing wrong with any graph, and so has nothing to say of it. */
DLS_EXPORT CUresult
cuGraphInstantiate_v2(CUgraphExec *executable, CUgraph graph, CUgraphNode *culprit, char *log,
                      size_t log_size)
{
    if (culprit)
        *culprit = NULL;
    if (log && log_size)
        log[0] = '\0';
    return cuGraphInstantiateWithFlags(executable, graph, 0);
}

/* The mode only says whether the thread that runs host functions spins or sleeps. */
DLS_EXPORT CUresult
cuLaunchHostFunc_v2(CUstream stream, CUhostFn function, void *data, unsigned int mode)
{
    (void)mode;
    return cuLaunchHostFunc(stream, function, data);
}

/* These two name a device by its number, and the host by -1. */
static CUmemLocation
location_of(CUdevice device)
{
    return (CUmemLocation){
        device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

DLS_EXPORT CUresult
cuMemAdvise(CUdeviceptr memory, size_t size, CUmem_advise advice, CUdevice device)
{
    return cuMemAdvise_v2(memory, size, advice, location_of(device));
}

DLS_EXPORT CUresult
cuMemPrefetchAsync(CUdeviceptr memory, size_t size, CUdevice device, CUstream stream)
{
    return cuMemPrefetchAsync_v2(memory, size, location_of(device), 0, stream);
}

DLS_EXPORT CUresult
cuStreamBeginCapture(CUstream stream)
{
    return cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

DLS_EXPORT CUresult
cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id)
{
    return cuStreamGetCaptureInfo_v3(stream, status, id, NULL, NULL, NULL, NULL);
}

DLS_EXPORT CUresult
cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                          CUgraph *graph, const CUgraphNode **nodes, size_t *count)
{
    return cuStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, NULL, count);
}

/* No stream of the fake's belongs to a green context, which is a share of a GPU's processors. */
DLS_EXPORT CUresult
cuStreamGetCtx_v2(CUstream stream, CUcontext *context, void **green_context)
{
    if (green_context)
        *green_context = NULL;
    return cuStreamGetCtx(stream, context);
}

DLS_EXPORT CUresult
cuStreamGetGreenCtx(CUstream stream, void **green_context)
{
    DLF_SCOPE int status = driver_begin(__func__, green_context);

    if (require_stream(stream, &status))
        *green_context = NULL;
    return status;
}
