/* The fake CUDA's contexts, memory and entry points. */
#include <cuda.h>

#include "../clients/interop.h"
#include "../fakes/explained.h"

/* The fakes export these, but their headers leave them out. */
int cudaMalloc3DArray(void);
int cuMipmappedArrayCreate(void);
CUresult cuGetExportTable(const void **table, const CUuuid *id);

/* This comes first, while nothing has started CUDA. */
TEST(driver_needs_cuinit_and_then_a_context)
{
    CUdeviceptr memory;
    int number;

    assert_ok(cuDriverGetVersion(&number));
    assert_int_equal(number, CUDA_VERSION);
    assert_explained(cuDeviceGetCount(&number), CUDA_ERROR_NOT_INITIALIZED, "no-context", "cuInit");
    assert_refused(cuInit(1), CUDA_ERROR_INVALID_VALUE, "bad-argument");
    assert_ok(cuInit(0));
    assert_int_equal(cuCtxGetDevice(&number), CUDA_ERROR_INVALID_CONTEXT); /* a question */
    assert_refused(cuMemAlloc(&memory, 1), CUDA_ERROR_INVALID_CONTEXT, "no-context");
}

/* And this before the runtime retains the primary context for good. */
TEST(primary_context_lasts_while_it_is_retained)
{
    CUcontext context, again;
    CUdeviceptr memory;

    assert_ok(cuDevicePrimaryCtxRetain(&context, 0));
    assert_ok(cuDevicePrimaryCtxRetain(&again, 0));
    assert_ptr_equal(context, again);
    assert_ok(cuCtxSetCurrent(context));
    assert_refused(cuCtxDestroy(context), CUDA_ERROR_INVALID_CONTEXT, "bad-argument");
    assert_ok(cuDevicePrimaryCtxRelease(0));
    assert_ok(cuMemAlloc(&memory, 1));
    assert_ok(cuDevicePrimaryCtxRelease(0));
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_CUDA_MEMORY), 0);
    assert_refused(cuMemAlloc(&memory, 1), CUDA_ERROR_CONTEXT_IS_DESTROYED, "no-context");
    assert_refused(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT, "no-context");
    assert_ok(cuCtxSetCurrent(NULL));
}

TEST(there_is_one_gpu_and_it_calls_itself_fake)
{
    char name[64];
    size_t total, available, also_total;
    int number;

    assert_ok(cudaGetDeviceCount(&number));
    assert_int_equal(number, 1);
    assert_refused(cudaSetDevice(1), cudaErrorInvalidDevice, "bad-argument");
    assert_ok(cudaGetDevice(&number));
    assert_int_equal(number, 0);
    assert_ok(cuDeviceGetName(name, sizeof(name), 0));
    assert_non_null(strstr(name, "fake"));
    assert_ok(cudaDeviceGetAttribute(&number, cudaDevAttrIntegrated, 0));
    assert_int_equal(number, 1);
    assert_refused(cudaDeviceGetAttribute(&number, 9999, 0), cudaErrorInvalidValue, "unsupported");
    assert_ok(cuDeviceTotalMem(&total, 0));
    assert_ok(cudaMemGetInfo(&available, &also_total));
    assert_true(total == also_total && available == total - ((size_t)1 << 30));
    assert_ok(cudaRuntimeGetVersion(&number));
    assert_int_equal(number, CUDART_VERSION);
}

static void
note_context(void *context)
{
    cuCtxGetCurrent(context);
}

TEST(contexts_stack_on_each_thread_and_take_their_objects_with_them)
{
    CUcontext primary, own, seen;
    CUstream stream;
    CUevent event;
    void *memory;

    assert_ok(cudaFree(NULL));
    assert_ok(cuCtxGetCurrent(&primary));
    assert_ok(cuCtxCreate(&own, NULL, 0, 0));
    seen = own;
    test_thread_join(test_thread_start(note_context, &seen));
    assert_null(seen);
    assert_ok(cudaStreamCreate(&stream)); /* the runtime uses whichever is current */
    assert_ok(cudaMalloc(&memory, 1));
    assert_ok(cuEventCreate(&event, 0));
    assert_ok(cuEventRecord(event, stream));
    assert_ok(cuCtxPopCurrent(&seen));
    assert_ptr_equal(seen, own);
    assert_ok(cuStreamGetCtx(stream, &seen));
    assert_ptr_equal(seen, own);
    assert_ok(cuCtxPushCurrent(own));
    assert_ok(cuCtxDestroy(own));
    assert_ok(cuCtxGetCurrent(&seen));
    assert_ptr_equal(seen, primary);
    assert_refused(cuStreamQuery(stream), CUDA_ERROR_INVALID_HANDLE, "dead-handle");
    assert_refused(cuCtxSetCurrent(own), CUDA_ERROR_INVALID_CONTEXT, "dead-handle");
}

TEST(device_is_usable_after_a_reset)
{
    void *memory;

    assert_ok(cudaMalloc(&memory, 1));
    assert_ok(cudaDeviceReset());
    assert_refused(cudaFree(memory), cudaErrorInvalidValue, "unknown-pointer");
    assert_ok(cudaMalloc(&memory, 1));
    assert_ok(cudaMemset(memory, 0, 1));
    assert_ok(cudaDeviceSynchronize());
    assert_ok(cudaFree(memory));
}

TEST(memory_is_freed_once_by_its_own_call)
{
    char *device, *pinned;
    void *nothing = &device;

    assert_ok(cudaMalloc(&nothing, 0));
    assert_null(nothing);
    assert_refused(cudaMalloc(&nothing, SIZE_MAX), cudaErrorMemoryAllocation, "out-of-memory");
    assert_ok(cudaMalloc((void **)&device, 100));
    assert_ok(cudaHostAlloc((void **)&pinned, 100, cudaHostAllocMapped));
    assert_int_equal((uintptr_t)device % 256, 0);
    assert_refused(cudaFree(device + 1), cudaErrorInvalidValue, "unknown-pointer");
    assert_refused(cudaFree(pinned), cudaErrorInvalidValue, "unknown-pointer");
    assert_refused(cudaFreeHost(device), cudaErrorInvalidValue, "unknown-pointer");
    assert_ok(cudaFree(device));
    assert_ok(cudaFreeHost(pinned));
    assert_refused(cudaFree(device), cudaErrorInvalidValue, "unknown-pointer");
}

TEST(each_of_many_allocations_is_found_whatever_the_order_of_frees)
{
    enum {
        COUNT = 300
    };
    CUdeviceptr live[COUNT] = {0}, base;
    uint64_t seed = 1;
    size_t size;

    assert_ok(cudaFree(NULL));
    for (int step = 0; step < 10 * COUNT; step++) {
        size_t i = test_random(&seed, COUNT), other = test_random(&seed, COUNT);

        if (live[i]) {
            assert_ok(cuMemFree(live[i]));
            assert_int_equal(cuMemGetAddressRange(&base, &size, live[i]), CUDA_ERROR_NOT_FOUND);
            live[i] = 0;
        } else {
            assert_ok(cuMemAlloc(&live[i], i + 1));
        }
        if (live[other]) {
            assert_ok(cuMemGetAddressRange(&base, &size, live[other] + other));
            assert_true(base == live[other] && size == other + 1);
        }
    }
    assert_ok(cudaDeviceReset());
}

TEST(copies_and_fills_stay_within_their_allocations)
{
    uint32_t words[5] = {0};
    CUdeviceptr memory;

    assert_ok(cudaFree(NULL));
    assert_ok(cuMemAlloc(&memory, 16));
    assert_ok(cuMemsetD32(memory, 0x01020304, 4));
    assert_ok(cuMemsetD8(memory + 13, 0xff, 3));
    assert_ok(cuMemcpyDtoH(words, memory, 16));
    assert_true(words[2] == 0x01020304 && words[3] == 0xffffff04);
    assert_explained(cuMemcpyHtoD(memory + 4, words, 16), CUDA_ERROR_INVALID_VALUE,
                     "buffer-too-small", "needs 16 bytes, but its allocation has 12");
    assert_refused(cuMemcpyDtoH(words, memory, 20), CUDA_ERROR_INVALID_VALUE, "buffer-too-small");
    assert_refused(cuMemsetD32(memory + 1, 0, 1), CUDA_ERROR_INVALID_VALUE, "bad-argument");
    assert_refused(cuMemsetD32(memory, 0, SIZE_MAX / 4 + 2), CUDA_ERROR_INVALID_VALUE,
                   "bad-argument");
    assert_refused(cuMemcpyDtoH(NULL, memory, 1), CUDA_ERROR_INVALID_VALUE, "unknown-pointer");
    assert_refused(cudaMemcpy(words, words + 1, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue,
                   "unknown-pointer");
    assert_refused(cudaMemcpy(words, words + 1, 4, 9), cudaErrorInvalidMemcpyDirection,
                   "bad-argument");
    assert_ok(cudaMemcpy(NULL, NULL, 0, cudaMemcpyHostToDevice));
    assert_ok(cuMemFree(memory));
}

TEST(every_kind_of_copy_goes_the_right_way)
{
    uint32_t words[4] = {0}, *memory;
    unsigned flags;
    CUstream stream;

    assert_ok(cudaMalloc((void **)&memory, sizeof(words)));
    assert_ok(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    assert_ok(cuStreamGetFlags(stream, &flags));
    assert_int_equal(flags, CU_STREAM_NON_BLOCKING);
    assert_ok(cuMemsetD32Async((uintptr_t)memory, 0x01020304, 1, stream));
    assert_ok(cuMemcpyDtoDAsync((uintptr_t)&memory[1], (uintptr_t)memory, 4, stream));
    assert_ok(cudaMemcpyAsync(&memory[2], &memory[1], 4, cudaMemcpyDeviceToDevice, stream));
    assert_ok(cuStreamSynchronize(stream));
    assert_ok(cudaMemcpy(&memory[3], &memory[2], 4, cudaMemcpyDeviceToDevice));
    assert_ok(cuMemcpy((uintptr_t)words, (uintptr_t)memory, sizeof(words)));
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(words[i], 0x01020304);
    assert_ok(cuStreamDestroy(stream));
    assert_ok(cudaFree(memory));
}

TEST(host_memory_is_known_only_while_registered)
{
    static char host[256];
    const CUdeviceptr inside = (uintptr_t)host + 9;
    CUdeviceptr base;
    unsigned type;
    size_t size;
    void *mapped;

    assert_ok(cudaHostRegister(host, sizeof(host), 0));
    assert_refused(cudaHostRegister(host + 255, 1, 0), cudaErrorHostMemoryAlreadyRegistered,
                   "already-registered");
    assert_ok(cuMemGetAddressRange(&base, &size, inside));
    assert_true(base == (uintptr_t)host && size == sizeof(host));
    assert_ok(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, inside));
    assert_int_equal(type, CU_MEMORYTYPE_HOST);
    assert_ok(cudaHostGetDevicePointer(&mapped, host, 0));
    assert_ok(cudaMemsetAsync(mapped, 5, sizeof(host), NULL));
    assert_ok(cudaHostUnregister(host));
    assert_int_equal(host[255], 5);
    assert_int_equal(cuMemGetAddressRange(&base, &size, inside), CUDA_ERROR_NOT_FOUND);
    assert_refused(cudaHostUnregister(host), cudaErrorHostMemoryNotRegistered, "unknown-pointer");
}

TEST(nvsci_buffer_is_imported_and_mapped_within_its_size)
{
    struct cudaExternalMemoryHandleDesc desc = {.type = 1, .size = 257};
    struct cudaExternalMemoryBufferDesc part = {.offset = 128, .size = 129};
    cudaExternalMemory_t memory, refused;
    NvSciBufModule module;
    void *half;

    assert_ok(NvSciBufModuleOpen(&module));

    NvSciBufObj object = interop_new_buffer(module, 256),
                no_gpu = rig_new_buffer_object(module, 512);
    const struct rig_buffer whole = {.size = 256, .memory = interop_map(object, 256, &memory)};

    assert_refused(cudaImportExternalMemory(&refused, &desc), cudaErrorNotSupported, "unsupported");
    desc.type = cudaExternalMemoryHandleTypeNvSciBuf;
    desc.handle.nvSciBufObject = object;
    assert_refused(cudaImportExternalMemory(&refused, &desc), cudaErrorInvalidValue,
                   "buffer-too-small");
    desc.handle.nvSciBufObject = no_gpu;
    assert_explained(cudaImportExternalMemory(&refused, &desc), cudaErrorInvalidValue,
                     "bad-attributes", "GpuId");
    assert_refused(cudaExternalMemoryGetMappedBuffer(&half, memory, &part), cudaErrorInvalidValue,
                   "buffer-too-small");
    part.size = 128;
    assert_ok(cudaExternalMemoryGetMappedBuffer(&half, memory, &part));
    assert_ok(cudaMemset(whole.memory, 3, 128));
    assert_ok(cudaMemset(half, 3, 128));
    assert_ok(cudaFree(half));
    assert_true(rig_is_filled(&whole, 3));
    assert_ok(cudaFree(whole.memory));
    assert_ok(cudaDestroyExternalMemory(memory));
    NvSciBufObjFree(object);
    NvSciBufObjFree(no_gpu);
    NvSciBufModuleClose(module);
}

typedef void (*function)(void);

static function
look_up(const char *name, int version)
{
    CUdriverProcAddressQueryResult found;
    void *address;

    assert_ok(cuGetProcAddress(name, &address, version, 0, &found));
    assert_int_equal(found == CU_GET_PROC_ADDRESS_SUCCESS, address != NULL);
    return (function)(uintptr_t)address;
}

/* Each is called with the parameters that its version has. */
TEST(proc_address_depends_on_the_version)
{
    CUcontext made[3];
    CUdeviceptr memory;
    CUdevice device = 9;
    void *address;

    assert_ok(((CUresult(*)(CUcontext *, unsigned, CUdevice))look_up("cuCtxCreate", 11030))(
        &made[0], 0, 0));
    assert_ok(((CUresult(*)(CUcontext *, void *, int, unsigned, CUdevice))look_up(
        "cuCtxCreate", 12000))(&made[1], NULL, 1, 1, 0));
    assert_ok(((CUresult(*)(CUcontext *, void *, unsigned, CUdevice))look_up("cuCtxCreate", 13000))(
        &made[2], NULL, 1, 0));
    assert_ok(((CUresult(*)(CUdeviceptr *, size_t))look_up("cuMemAlloc", 11040))(&memory, 1));
    assert_ok(((CUresult(*)(void))look_up("cuCtxSynchronize", 12090))());
    assert_ok(
        ((CUresult(*)(CUdevice *, CUcontext))look_up("cuCtxGetDevice", 13000))(&device, made[0]));
    assert_int_equal(device, 0);
    for (size_t i = 3; i--;)
        assert_ok(cuCtxDestroy(made[i]));
    assert_refused(((CUresult(*)(CUcontext))look_up("cuCtxSynchronize", 13000))(made[0]),
                   CUDA_ERROR_INVALID_CONTEXT, "dead-handle");
    assert_true(look_up("cuStreamGetCtx", 12000) != look_up("cuStreamGetCtx", 12090));
    assert_explained(((CUresult(*)(void))look_up("cuMemAlloc", 3010))(), CUDA_ERROR_NOT_SUPPORTED,
                     "unsupported", "call cuMemAlloc_v2");
    assert_true(!look_up("cuMemAlloc_v2", 13000));
    assert_true(!look_up("cuNoSuchThing", 13000));
    assert_int_equal(((CUresult(*)(const char *, void **, int, cuuint64_t))look_up(
                         "cuGetProcAddress", 11040))("cuNoSuchThing", &address, 11040, 0),
                     CUDA_ERROR_NOT_FOUND);
}

TEST(unsupported_calls_are_named)
{
    const void *table = &table;

    assert_explained(cudaMalloc3DArray(), cudaErrorNotSupported, "unsupported",
                     "cudaMalloc3DArray");
    assert_int_equal(cudaGetLastError(), cudaErrorNotSupported);
    assert_explained(cuMipmappedArrayCreate(), CUDA_ERROR_NOT_SUPPORTED, "unsupported",
                     "cuMipmappedArrayCreate");
    assert_explained(cuGetExportTable(&table, &(CUuuid){{0}}), CUDA_ERROR_NOT_SUPPORTED,
                     "static-runtime", "-cudart shared");
    assert_null(table);
}

TEST(a_reset_forgets_the_last_error)
{
    assert_explained(cudaMalloc3DArray(), cudaErrorNotSupported, "unsupported",
                     "cudaMalloc3DArray");
    dlashim_fake_reset();
    assert_ok(cudaGetLastError());
}

TEST(errors_have_names)
{
    const char *name;

    assert_string_equal(cudaGetErrorName(911), "cudaErrorExternalDevice");
    assert_string_not_equal(cudaGetErrorString(911), cudaGetErrorString(12345));
    assert_ok(cuGetErrorName(911, &name));
    assert_string_equal(name, "CUDA_ERROR_EXTERNAL_DEVICE");
    assert_int_equal(cuGetErrorString(12345, &name), CUDA_ERROR_INVALID_VALUE);
    assert_null(name);
}

/* From here on these names are the symbols that a program finds with dlsym(). */
#undef cuCtxDestroy
#undef cuCtxPopCurrent
#undef cuCtxPushCurrent
#undef cuEventDestroy
#undef cuStreamDestroy
CUresult cuCtxDestroy(CUcontext context);
CUresult cuCtxPopCurrent(CUcontext *context);
CUresult cuCtxPushCurrent(CUcontext context);
CUresult cuEventDestroy(CUevent event);
CUresult cuStreamDestroy(CUstream stream);

TEST(first_versions_work_as_their_successors_do)
{
    CUcontext context, popped;
    CUstream stream;
    CUevent event;

    assert_ok(cuCtxCreate(&context, NULL, 0, 0));
    assert_ok(cuCtxPopCurrent(&popped));
    assert_ptr_equal(popped, context);
    assert_ok(cuCtxPushCurrent(context));
    assert_ok(cuStreamCreate(&stream, 0));
    assert_ok(cuEventCreate(&event, 0));
    assert_ok(cuEventDestroy(event));
    assert_ok(cuStreamDestroy(stream));
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_CUDA_EVENT), 0);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_CUDA_STREAM), 0);
    assert_ok(cuCtxDestroy(context));
}

TEST(each_profile_has_its_own_gpu_and_memory)
{
    static const struct {
        const char *name;
        int major, multiprocessors;
        size_t gibibytes;
    } profiles[] = {{"agx-orin", 8, 16, 32}, {"orin-nx", 8, 8, 8}, {"rtx-spark", 12, 48, 128}};
    struct cudaDeviceProp properties;
    void *memory;

    for (size_t i = 0; i < sizeof(profiles) / sizeof(*profiles); i++) {
        assert_ok(dlashim_fake_set("profile", profiles[i].name));
        assert_ok(cudaGetDeviceProperties(&properties, 0));
        assert_int_equal(properties.major, profiles[i].major);
        assert_int_equal(properties.multiProcessorCount, profiles[i].multiprocessors);
        assert_int_equal(properties.totalGlobalMem >> 30, profiles[i].gibibytes);
        assert_refused(cudaMalloc(&memory, properties.totalGlobalMem), cudaErrorMemoryAllocation,
                       "out-of-memory");
    }
}

TEST(a_graphs_copy_from_freed_memory_is_named_at_the_launch)
{
    cudaGraphExec_t executable;
    void *pinned, *device;
    cudaStream_t stream;
    cudaGraph_t graph;

    assert_ok(cudaStreamCreate(&stream));
    assert_ok(cudaMallocHost(&pinned, 64));
    assert_ok(cudaMalloc(&device, 64));
    assert_ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    assert_ok(cudaMemcpyAsync(device, pinned, 64, cudaMemcpyDefault, stream));
    assert_ok(cudaStreamEndCapture(stream, &graph));
    assert_ok(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    assert_ok(cudaFreeHost(pinned));
    assert_int_equal(cudaGraphLaunch(executable, stream), cudaErrorInvalidValue);
    assert_message("stale-pointer", "the source of the copy that was captured at");
    dlashim_fake_destroy_all();
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(driver_needs_cuinit_and_then_a_context),
        FAKE_TEST(primary_context_lasts_while_it_is_retained),
        FAKE_TEST(there_is_one_gpu_and_it_calls_itself_fake),
        FAKE_TEST(each_profile_has_its_own_gpu_and_memory),
        FAKE_TEST(a_graphs_copy_from_freed_memory_is_named_at_the_launch),
        FAKE_TEST(contexts_stack_on_each_thread_and_take_their_objects_with_them),
        FAKE_TEST(device_is_usable_after_a_reset),
        FAKE_TEST(memory_is_freed_once_by_its_own_call),
        FAKE_TEST(each_of_many_allocations_is_found_whatever_the_order_of_frees),
        FAKE_TEST(copies_and_fills_stay_within_their_allocations),
        FAKE_TEST(every_kind_of_copy_goes_the_right_way),
        FAKE_TEST(host_memory_is_known_only_while_registered),
        FAKE_TEST(nvsci_buffer_is_imported_and_mapped_within_its_size),
        FAKE_TEST(proc_address_depends_on_the_version),
        FAKE_TEST(first_versions_work_as_their_successors_do),
        FAKE_TEST(unsupported_calls_are_named),
        FAKE_TEST(a_reset_forgets_the_last_error),
        FAKE_TEST(errors_have_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
