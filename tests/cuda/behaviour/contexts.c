/* Start-up, the device, contexts, and looking functions up. */
#include "behaviour.h"

#include <cuda_profiler_api.h>

static void
questions_make_no_context(void)
{
    struct cudaDeviceProp properties;
    int number;

    OK(cudaGetLastError());
    OK(cudaDriverGetVersion(&number));
    OK(cudaRuntimeGetVersion(&number));
    OK(cudaGetDeviceCount(&number));
    OK(cudaGetDevice(&number));
    OK(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0));
    OK(cudaGetDeviceProperties(&properties, 0));
    MEASURED(current_context() != NULL, false);
    OK(cudaInitDevice(0, 0, 0));
    MEASURED(current_context() != NULL, false);
    OK(cudaSetDevice(0));
    MEASURED(current_context() != NULL, true);
    OK(cuCtxSetCurrent(NULL));
    OK(cudaFree(NULL));
    MEASURED(current_context() != NULL, true);
}

static void
every_attribute_has_an_answer(void)
{
    int value;

    for (int attribute = 1; attribute <= cudaDevAttrOnlyPartialHostNativeAtomicSupported;
         attribute++)
        OK(cudaDeviceGetAttribute(&value, attribute, 0));
    MEASURED(cudaDeviceGetAttribute(&value, 0, 0), cudaErrorInvalidValue);
    MEASURED(cudaDeviceGetAttribute(&value, 9999, 0), cudaErrorInvalidValue);
    MEASURED(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99), cudaErrorInvalidDevice);
}

static void
the_properties_are_an_orins(void)
{
    struct cudaDeviceProp properties;
    char bus[16];
    int major, minor, can;

    OK(cudaGetDeviceProperties(&properties, 0));
    MEASURED(properties.warpSize, 32);
    MEASURED(properties.maxThreadsDim[2], 64);
    MEASURED(properties.maxGridSize[1], 65535);
    MEASURED(properties.sharedMemPerBlock, 49152);
    MEASURED(properties.totalConstMem, 65536);
    MEASURED(properties.memoryPoolsSupported, 1);
    READ(properties.multiProcessorCount, 16);
    READ(properties.maxThreadsPerMultiProcessor, 1536);
    READ(properties.sharedMemPerMultiprocessor, 167936);
    READ(properties.integrated, 1);
    READ(properties.major * 10 + properties.minor, 87);
    OK(cuDeviceComputeCapability(&major, &minor, 0));
    MEASURED(major * 10 + minor, properties.major * 10 + properties.minor);
    OK(cudaDeviceGetPCIBusId(bus, sizeof(bus), 0));
    MEASURED(strlen(bus), 12);
    OK(cudaDeviceCanAccessPeer(&can, 0, 0));
    MEASURED(can, 0);
    MEASURED(cudaGetDeviceProperties(NULL, 0), cudaErrorInvalidValue);
}

static void
flags_are_kept(void)
{
    unsigned flags;
    int active;

    OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    OK(cudaGetDeviceFlags(&flags));
    MEASURED(flags, cudaDeviceScheduleBlockingSync | cudaDeviceMapHost);
    OK(cudaFree(NULL));
    OK(cudaSetDeviceFlags(cudaDeviceScheduleYield | cudaDeviceMapHost));
    OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    MEASURED(flags & CU_CTX_SCHED_MASK, CU_CTX_SCHED_YIELD);
    MEASURED(active, 1);
    OK(cuCtxGetFlags(&flags));
    MEASURED(flags & CU_CTX_SCHED_MASK, CU_CTX_SCHED_YIELD);
    MEASURED(cudaSetDeviceFlags(cudaDeviceScheduleSpin | cudaDeviceScheduleYield),
             cudaErrorInvalidValue);
    OK(cudaDeviceReset());
    OK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    MEASURED(flags & CU_CTX_SCHED_MASK, CU_CTX_SCHED_AUTO);
    MEASURED(active, 0);
}

static void
limits_and_preferences_are_kept(void)
{
    enum cudaFuncCache preference;
    unsigned version;
    size_t limit;

    OK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    MEASURED(limit, 1024);
    OK(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
    MEASURED(limit, 8 << 20);
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    OK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    MEASURED(limit, 4096);
    MEASURED(cudaDeviceGetLimit(&limit, 99), cudaErrorInvalidValue);
    OK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
    OK(cudaDeviceGetCacheConfig(&preference));
    MEASURED(preference, cudaFuncCachePreferL1);
    OK(cuCtxGetApiVersion(NULL, &version));
    MEASURED(version, 3020);
    OK(cudaProfilerStart());
    OK(cudaProfilerStop());
}

static void
a_priority_is_clamped_to_the_range(void)
{
    unsigned long long id, other_id;
    cudaStream_t stream;
    int least, greatest, number;

    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    MEASURED(least, 0);
    MEASURED(greatest, -5);
    OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -99));
    OK(cudaStreamGetPriority(stream, &number));
    MEASURED(number, greatest);
    OK(cudaStreamGetId(stream, &id));
    OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 99));
    OK(cudaStreamGetPriority(stream, &number));
    MEASURED(number, least);
    OK(cudaStreamGetId(stream, &other_id));
    MEASURED(id == other_id, false);
    OK(cudaStreamGetDevice(stream, &number));
    MEASURED(number, 0);
}

static void
a_reset_context_serves_the_driver_only_once_it_is_started_again(void)
{
    CUcontext primary;
    CUdeviceptr memory;

    OK(cudaFree(NULL));
    OK(cudaDeviceReset());
    MEASURED(cuMemAlloc(&memory, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    OK(cudaFree(NULL));
    OK(cuMemAlloc(&memory, 1));
    OK(cuDevicePrimaryCtxReset(0));
    MEASURED(cuMemAlloc(&memory, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuMemAlloc(&memory, 1));
    OK(cuDevicePrimaryCtxRelease(0));
}

static void
the_stack_of_contexts_is_deep_and_takes_no_null(void)
{
    OK(cudaFree(NULL));
    MEASURED(cuCtxPushCurrent(NULL), CUDA_ERROR_INVALID_VALUE);
    MEASURED(cuCtxDestroy(NULL), CUDA_ERROR_INVALID_VALUE);
    for (int i = 0; i < 200; i++)
        OK(cuCtxPushCurrent(current_context()));
    for (int i = 0; i < 200; i++)
        OK(cuCtxPopCurrent(NULL));
}

static CUcontext doomed;

static void
destroy_doomed(void)
{
    OK(cuCtxDestroy(doomed));
}

static void
another_thread_can_destroy_the_current_context(void)
{
    CUdeviceptr address;
    void *memory;

    OK(cuInit(0));
    OK(cuCtxCreate(&doomed, NULL, 0, 0));
    on_another_thread(destroy_doomed);
    MEASURED(cuMemAlloc(&address, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    MEASURED(cudaMalloc(&memory, 1), cudaErrorDeviceUninitialized);
    OK(cuCtxPopCurrent(NULL));
}

static void
an_event_belongs_to_its_context(void)
{
    cudaEvent_t outer = new_event();
    CUcontext context;
    float milliseconds;

    OK(cudaEventRecord(outer, NULL));
    OK(cudaEventSynchronize(outer));
    OK(cuCtxCreate(&context, NULL, 0, 0));

    cudaStream_t stream = new_stream();
    cudaEvent_t inner = new_event();

    MEASURED(cuEventRecord(outer, stream), CUDA_ERROR_INVALID_HANDLE);
    OK(cuStreamWaitEvent(stream, outer, 0));
    OK(cuEventRecord(inner, stream));
    OK(cuEventSynchronize(inner));
    MEASURED(cuEventElapsedTime(&milliseconds, outer, inner), CUDA_ERROR_INVALID_HANDLE);
    OK(cuCtxDestroy(context));
}

static void
freeing_needs_no_context(void)
{
    uint8_t *device = new_device_memory(), *pinned = new_pinned_memory();

    OK(cuCtxSetCurrent(NULL));
    OK(cuMemFree(0));
    OK(cuMemFreeHost(NULL));
    OK(cuMemFree((uintptr_t)device));
    OK(cuMemFreeHost(pinned));
}

static void
call_cuda(void *unrecorded)
{
    void *memory;
    int number;

    OK(cudaGetLastError());
    OK(cudaDriverGetVersion(&number));
    OK(cudaGetDeviceCount(&number));
    OK(cudaEventQuery(unrecorded));
    MEASURED(cudaGetDevice(&number), cudaErrorNotPermitted);
    MEASURED(cudaMalloc(&memory, 1), cudaErrorNotPermitted);
    cudaGetLastError();
}

static void
a_host_function_may_ask_only_what_needs_no_gpu(void)
{
    OK(cudaLaunchHostFunc(new_stream(), call_cuda, new_event()));
    OK(cudaDeviceSynchronize());
}

static void
functions_are_found_by_name_and_version(void)
{
    enum cudaDriverEntryPointQueryResult answer;
    CUdriverProcAddressQueryResult found;
    void *function, *other;

    OK(cuGetProcAddress("cuNoSuchThing", &function, 12000, 0, &found));
    MEASURED(found, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    OK(cuGetProcAddress("cuLaunchHostFunc", &function, 9000, 0, &found));
    MEASURED(found, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    MEASURED(function != NULL, false);
    MEASURED(cuGetProcAddress("cuInit", &function, 99000, 0, &found), CUDA_ERROR_INVALID_VALUE);
    OK(cuGetProcAddress("cuTexObjectCreate", &function, 12000, 0, &found));
    MEASURED(function != NULL, true);
    OK(cuGetProcAddress("cuStreamQuery", &function, 12000, 0, &found));
    OK(cudaGetDriverEntryPointByVersion("cuStreamQuery", &other, 12000, 0, &answer));
    MEASURED(function == other, true);
    OK(cuGetProcAddress("cuStreamQuery", &other, 12000,
                        CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, &found));
    MEASURED(function == other, false);
}

static void
every_status_has_its_name(void)
{
    int in_runtime = 0, in_driver = 0;
    const char *name;

    for (int status = 0; status < 1000; status++) {
        in_runtime += strncmp(cudaGetErrorName(status), "cuda", 4) == 0;
        in_driver += cuGetErrorName(status, &name) == CUDA_SUCCESS;
    }
    MEASURED(in_runtime >= 133 && in_driver >= 101, true);
    MEASURED(strcmp(cudaGetErrorName(716), "cudaErrorMisalignedAddress"), 0);
}

static void
bad_arguments_have_the_real_statuses(void)
{
    struct cudaExternalMemoryHandleDesc memory_desc = {.size = SIZE};
    struct cudaExternalSemaphoreHandleDesc semaphore_desc = {0};
    cudaExternalSemaphore_t semaphore;
    cudaExternalMemory_t memory;
    cudaEvent_t event;

    MEASURED(cudaEventCreateWithFlags(&event, cudaEventInterprocess), cudaErrorInvalidValue);
    MEASURED(cudaStreamWaitEvent(NULL, new_event(), cudaEventWaitExternal), cudaErrorIllegalState);
    MEASURED(cudaEventRecordWithFlags(new_event(), NULL, cudaEventRecordExternal),
             cudaErrorIllegalState);
    MEASURED(cudaImportExternalMemory(&memory, &memory_desc), cudaErrorInvalidValue);
    MEASURED(cudaImportExternalSemaphore(&semaphore, &semaphore_desc), cudaErrorInvalidValue);
    MEASURED(cudaDestroyExternalMemory(NULL), cudaErrorInvalidValue);
    MEASURED(cudaDestroyExternalSemaphore(NULL), cudaErrorInvalidValue);
}

const struct test_case context_cases[] = {
    CASE(questions_make_no_context),
    CASE(every_attribute_has_an_answer),
    CASE(the_properties_are_an_orins),
    CASE(flags_are_kept),
    CASE(limits_and_preferences_are_kept),
    CASE(a_priority_is_clamped_to_the_range),
    CASE(a_reset_context_serves_the_driver_only_once_it_is_started_again),
    CASE(the_stack_of_contexts_is_deep_and_takes_no_null),
    CASE(another_thread_can_destroy_the_current_context),
    CASE(an_event_belongs_to_its_context),
    CASE(freeing_needs_no_context),
    CASE(a_host_function_may_ask_only_what_needs_no_gpu),
    CASE(functions_are_found_by_name_and_version),
    CASE(every_status_has_its_name),
    CASE(bad_arguments_have_the_real_statuses),
    {0},
};
