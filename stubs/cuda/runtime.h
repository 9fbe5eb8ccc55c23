/*
 * The fake CUDA runtime: a layer over the fake driver, which has nearly all of the state. Most of
 * its functions only pass their arguments on, and exports.py writes those. It also reads the
 * prototypes here, which are of the functions that the public headers leave out.
 */
#pragma once

#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>

#include "core/core.h"
#include "other_abis.h"
#include "private.h"

/* The major version of CUDA that this copy of the library stands in for. */
extern const int runtime_release;

/* dlf_begin(), and then makes the primary context current if no other is. */
int runtime_begin(const char *call);
/* The same for a call that needs no context, and so makes none. */
int runtime_begin_without_context(const char *call);
/* Keeps an error for cudaGetLastError(). The driver's numbers are the runtime's too. */
cudaError_t runtime_result(int status);
int runtime_null_argument(void);
/* What a function that the fake lacks does. Bindings with a table of their own call it too. */
int dlf_runtime_unsupported(const char *name);

/* ---- Of other releases ---- */

cudaError_t cudaGetDeviceProperties_v2(void *properties, int device);
cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *found);
cudaError_t cudaLaunchHostFunc_v2(cudaStream_t stream, cudaHostFn_t function, void *data,
                                  unsigned int mode);
cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                        unsigned long long *id, cudaGraph_t *graph,
                                        const cudaGraphNode_t **nodes, size_t *count);
cudaError_t cudaStreamGetCaptureInfo_v3(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                        unsigned long long *id, cudaGraph_t *graph,
                                        const cudaGraphNode_t **nodes,
                                        const cudaGraphEdgeData **edges, size_t *count);

/* ---- What nvcc's generated code calls. Unread parameters at the end are left out. ---- */

void **__cudaRegisterFatBinary(void *image);
void __cudaRegisterFatBinaryEnd(void);
void __cudaUnregisterFatBinary(void **binary);
void __cudaRegisterFunction(void **binary, const char *host_function, char *device_function,
                            const char *name);
void __cudaRegisterVar(void **binary, char *host_variable, char *device_variable, const char *name,
                       int is_external, size_t size, int is_constant);
void __cudaRegisterManagedVar(void **binary, void **host_pointer, char *device_variable,
                              const char *name, int is_external, size_t size);
void __cudaRegisterHostVar(void);
void __cudaRegisterSurface(void);
void __cudaRegisterTexture(void);
void __cudaRegisterUnifiedTable(void);
char __cudaInitModule(void **binary);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream);
cudaError_t __cudaGetKernel(const void **kernel, const void *host_function);

/* CUDA 12's names for what CUDA 13 calls by the plain ones. */
cudaError_t cudaMemAdvise_v2(const void *memory, size_t size, enum cudaMemoryAdvise advice,
                             struct cudaMemLocation location);
cudaError_t cudaMemPrefetchAsync_v2(const void *memory, size_t size,
                                    struct cudaMemLocation location, unsigned int flags,
                                    cudaStream_t stream);
