/* The rules of an Orin's GPU, memory and queue that were read and not measured. */
#include <stdio.h>
#include <string.h>

#include <cuda.h>

#include "../conformance.h"

#define SIZE 4096

static int
attribute(CUdevice_attribute which)
{
    int value = -1;

    expect_ok(cuDeviceGetAttribute(&value, which, 0));
    return value;
}

/* The fakes name such a mistake and let the program go on, so only a board can answer. */
static void
need_a_board(void)
{
    char name[64];

    expect_ok(cudaFree(NULL));
    expect_ok(cuDeviceGetName(name, sizeof(name), 0));
    if (strstr(name, "dlashim"))
        cannot_tell("the fakes give a message in place of this");
}

static void *
managed(unsigned flag)
{
    void *memory = NULL;

    expect_ok(cudaMallocManaged(&memory, SIZE, flag));
    return memory;
}

static int
load_for(const char *target, CUmodule *module)
{
    char ptx[128];

    snprintf(ptx, sizeof(ptx),
             ".version 7.4\n.target %s\n.address_size 64\n.entry idle() { ret; }\n", target);
    return cuModuleLoadData(module, ptx);
}

/* Returns whether the CPU can read `memory` while a kernel is outstanding on the rig's stream. */
static bool
is_readable_beside_a_kernel(const void *memory)
{
    CUfunction function;
    CUmodule module;

    expect_ok(load_for("sm_72", &module));
    expect_ok(cuModuleGetFunction(&function, module, "idle"));
    expect_ok(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, rig.stream, NULL, NULL));

    bool is_readable = can_read(memory);

    expect_ok(cudaStreamSynchronize(rig.stream));
    expect_ok(cuModuleUnload(module));
    return is_readable;
}

BEHAVIOUR(DOCUMENTED, HYBRID,
          "The GPU has no concurrent managed access, and none to pageable memory")
{
    assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS), 0);
    assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS), 0);
}

BEHAVIOUR(DOCUMENTED, HYBRID, "Any outstanding kernel keeps the CPU from globally attached memory")
{
    need_a_board();
    assert_false(is_readable_beside_a_kernel(managed(cudaMemAttachGlobal)));
}

BEHAVIOUR(DOCUMENTED, HYBRID, "A kernel keeps the CPU from memory that is attached to its stream")
{
    need_a_board();

    void *memory = managed(cudaMemAttachHost);

    expect_ok(cudaStreamAttachMemAsync(rig.stream, memory, 0, cudaMemAttachSingle));
    assert_false(is_readable_beside_a_kernel(memory));
}

BEHAVIOUR(DOCUMENTED, HYBRID,
          "Memory of the host, or of an idle stream, stays the CPU's beside a kernel")
{
    void *memory = managed(cudaMemAttachHost);
    cudaStream_t idle;

    assert_true(is_readable_beside_a_kernel(memory));
    expect_ok(cudaStreamCreateWithFlags(&idle, cudaStreamNonBlocking));
    expect_ok(cudaStreamAttachMemAsync(idle, memory, 0, cudaMemAttachSingle));
    expect_ok(cudaStreamSynchronize(idle));
    assert_true(is_readable_beside_a_kernel(memory));
    expect_ok(cudaStreamDestroy(idle));
    expect_ok(cudaFree(memory));
}

BEHAVIOUR(ASSUMED, HYBRID, "An outstanding task does not keep the CPU from managed memory")
{
    void *memory = managed(cudaMemAttachGlobal);

    prepare(&rig, 1);
    expect_ok(rig_submit(&rig, 0));
    assert_true(can_read(memory));
    finish(&rig);
    expect_ok(cudaFree(memory));
}

BEHAVIOUR(OBSERVED, HYBRID,
          "A prefetch, and advice that names the GPU, give InvalidDevice (CUDA 12.2 on)")
{
    const CUmemLocation gpu = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUdeviceptr memory = (uintptr_t)managed(cudaMemAttachGlobal);

    expect(cuMemPrefetchAsync(memory, SIZE, gpu, 0, NULL), CUDA_ERROR_INVALID_DEVICE);
    expect(cuMemAdvise(memory, SIZE, CU_MEM_ADVISE_SET_ACCESSED_BY, gpu),
           CUDA_ERROR_INVALID_DEVICE);
    expect_ok(cuMemFree(memory));
}

BEHAVIOUR(ASSUMED, HYBRID, "Advice that memory is mostly read succeeds (CUDA 12.2 on)")
{
    const CUmemLocation gpu = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUdeviceptr memory = (uintptr_t)managed(cudaMemAttachGlobal);

    expect_ok(cuMemAdvise(memory, SIZE, CU_MEM_ADVISE_SET_READ_MOSTLY, gpu));
    expect_ok(cuMemFree(memory));
}

BEHAVIOUR(ASSUMED, HYBRID,
          "Registered memory has one pointer for the CPU and the GPU, and may be read-only")
{
    static _Alignas(SIZE) uint8_t memory[SIZE];
    void *device = NULL;

    assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM), 1);
    assert_int_equal(attribute(CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED), 1);
    expect_ok(cudaHostRegister(memory, SIZE, cudaHostRegisterMapped | cudaHostRegisterReadOnly));
    expect_ok(cudaHostGetDevicePointer(&device, memory, 0));
    assert_ptr_equal(device, memory);
    expect_ok(cudaHostUnregister(memory));
}

BEHAVIOUR(DOCUMENTED, HYBRID, "Device memory that is freed and allocated again is not cleared")
{
    uint8_t byte = 0;
    void *memory;

    expect_ok(cudaMalloc(&memory, SIZE));
    expect_ok(cudaMemset(memory, 1, SIZE));
    expect_ok(cudaFree(memory));
    expect_ok(cudaMalloc(&memory, SIZE));
    expect_ok(cudaMemcpy(&byte, memory, 1, cudaMemcpyDeviceToHost));
    expect_ok(cudaFree(memory));
    assert_int_not_equal(byte, 0);
}

/* A raw buffer that the CPU caches, and that CUDA can import. The caller frees it. */
static NvSciBufObj
new_cached_buffer(bool has_camera)
{
    const NvSciBufPeerHwEngine camera = {NvSciBufHwEngName_Vi, NvSciBufPlatformName_Orin};
    const NvSciBufAttrValAccessPerm permission = NvSciBufAccessPerm_ReadWrite;
    const NvSciBufType type = NvSciBufType_RawBuffer;
    const uint64_t size = SIZE;
    const bool yes = true;
    CUuuid gpu;
    NvSciBufAttrKeyValuePair pairs[] = {
        {NvSciBufGeneralAttrKey_Types, &type, sizeof(type)},
        {NvSciBufRawBufferAttrKey_Size, &size, sizeof(size)},
        {NvSciBufGeneralAttrKey_RequiredPerm, &permission, sizeof(permission)},
        {NvSciBufGeneralAttrKey_NeedCpuAccess, &yes, sizeof(yes)},
        {NvSciBufGeneralAttrKey_EnableCpuCache, &yes, sizeof(yes)},
        {NvSciBufGeneralAttrKey_GpuId, &gpu, sizeof(gpu)},
        {NvSciBufGeneralAttrKey_PeerHwEngineArray, &camera, sizeof(camera)},
    };
    NvSciBufAttrList list, conflicts;
    NvSciBufObj object;

    expect_ok(cudaFree(NULL));
    expect_ok(cuDeviceGetUuid(&gpu, 0));
    expect_ok(NvSciBufAttrListCreate(rig.buf_module, &list));
    expect_ok(NvSciBufAttrListSetAttrs(list, pairs, sizeof(pairs) / sizeof(*pairs) - !has_camera));
    expect_ok(NvSciBufAttrListReconcileAndObjAlloc(&list, 1, &object, &conflicts));
    NvSciBufAttrListFree(list);
    return object;
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "A cached NvSciBuf needs flushes only if a camera shares it")
{
    for (int has_camera = 0; has_camera < 2; has_camera++) {
        NvSciBufAttrKeyValuePair pair = {.key = NvSciBufGeneralAttrKey_CpuNeedSwCacheCoherency};
        NvSciBufObj object = new_cached_buffer(has_camera);
        NvSciBufAttrList list;

        expect_ok(NvSciBufObjGetAttrList(object, &list));
        expect_ok(NvSciBufAttrListGetAttrs(list, &pair, 1));
        assert_int_equal(*(const bool *)pair.value, has_camera);
        NvSciBufObjFree(object);
    }
}

BEHAVIOUR(ASSUMED, STANDALONE, "The CPU cannot read CUDA's mapping of an NvSciBuf")
{
    need_a_board();

    NvSciBufObj object = new_cached_buffer(false);
    const struct cudaExternalMemoryHandleDesc desc = {.type = cudaExternalMemoryHandleTypeNvSciBuf,
                                                      .handle.nvSciBufObject = object,
                                                      .size = SIZE};
    const struct cudaExternalMemoryBufferDesc whole = {.size = SIZE};
    cudaExternalMemory_t memory;
    void *mapped;

    expect_ok(cudaImportExternalMemory(&memory, &desc));
    expect_ok(cudaExternalMemoryGetMappedBuffer(&mapped, memory, &whole));
    assert_false(can_read(mapped));
}

BEHAVIOUR(DOCUMENTED, HYBRID, "PTX for a later GPU is not loaded")
{
    CUmodule module;

    expect(load_for("sm_89", &module), CUDA_ERROR_INVALID_PTX);
}

BEHAVIOUR(DOCUMENTED, BOTH, "A handle takes 32 unfinished tasks")
{
    prepare(&rig, 1);
    close_gate();
    for (int i = 0; i < 32; i++)
        expect_ok(rig_submit(&rig, 0));
    open_gate();
    finish(&rig);
}

BEHAVIOUR(ASSUMED, BOTH, "A handle takes 100 unfinished tasks, without failing or blocking")
{
    prepare(&rig, 1);
    close_gate();
    for (int i = 0; i < 100; i++)
        expect_ok(rig_submit(&rig, 0));
    open_gate();
    finish(&rig);
}
