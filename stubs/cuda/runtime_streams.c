/* The runtime's calls for streams, events and graphs that do more than pass their arguments on. */
#include "runtime.h"

DLS_EXPORT cudaError_t
cudaStreamCreate(cudaStream_t *stream)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    return runtime_result(status ? status : (int)cuStreamCreate(stream, CU_STREAM_DEFAULT));
}

DLS_EXPORT cudaError_t
cudaEventCreate(cudaEvent_t *event)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    return runtime_result(status ? status : (int)cuEventCreate(event, CU_EVENT_DEFAULT));
}

DLS_EXPORT cudaError_t
cudaEventQuery(cudaEvent_t event)
{
    DLF_SCOPE int status = dlf_cuda_begin_anywhere(__func__);

    if (status)
        return runtime_result(status);
    dlf_cuda_start();
    return runtime_result(cuEventQuery(event));
}

/* Before CUDA 13 it has only the first three parameters. */
DLS_EXPORT cudaError_t
cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                         unsigned long long *id, cudaGraph_t *graph, const cudaGraphNode_t **nodes,
                         const cudaGraphEdgeData **edges, size_t *count)
{
    if (runtime_release < 13)
        return cudaStreamGetCaptureInfo_v3(stream, status, id, NULL, NULL, NULL, NULL);
    return cudaStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, edges, count);
}

/* In CUDA 11, `flags` is the first of three optional outputs, which are for failures. */
DLS_EXPORT cudaError_t
cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long flags)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (!status)
        status = cuGraphInstantiateWithFlags(executable, graph, runtime_release < 12 ? 0 : flags);
    return runtime_result(status);
}
