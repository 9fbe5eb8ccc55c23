/* Allocations, what is known of a pointer, and the bytes that copies and fills leave. */
#include "behaviour.h"

static void
nothing_can_be_allocated_and_copied(void)
{
    void *memory = &memory;
    size_t size;

    OK(cudaMemGetInfo(&size, NULL));
    OK(cuMemAllocHost(&memory, 0));
    MEASURED(memory != NULL, false);
    OK(cuMemHostAlloc(&memory, 0, 0));
    memory = &memory;
    OK(cudaMallocPitch(&memory, &size, 0, 0));
    MEASURED(memory != NULL, false);
    OK(cudaMemcpy(NULL, NULL, 0, 9));
    OK(cudaMemcpy2D(NULL, 64, NULL, 16, 0, 0, cudaMemcpyHostToDevice));
}

static void
the_total_is_enforced(void)
{
    void *small, *memory = &memory;
    size_t available, total, after;

    MEASURED(cudaMalloc(&memory, (size_t)1 << 50), cudaErrorMemoryAllocation);
    MEASURED(memory != NULL, false);
    OK(cudaMemGetInfo(&available, &total));
    OK(cudaMalloc(&small, 4 << 20));
    OK(cudaMemGetInfo(&after, &total));
    READ(available - after, 4 << 20);
    MEASURED(cudaMalloc(&memory, total), cudaErrorMemoryAllocation);
    OK(cudaFree(small));
    OK(cudaMemGetInfo(&after, &total));
    READ(available - after, 0);
}

static void
only_pageable_memory_can_be_registered(void)
{
    uint8_t *pageable = new_pageable_memory();
    unsigned flags;
    void *portable;

    MEASURED(cudaHostRegister(new_pinned_memory(), SIZE, 0), cudaErrorInvalidValue);
    MEASURED(cudaHostRegister(new_device_memory(), SIZE, 0), cudaErrorInvalidValue);
    MEASURED(cudaHostUnregister(new_pinned_memory()), cudaErrorInvalidValue);
    MEASURED(cudaHostUnregister(NULL), cudaErrorInvalidValue);
    OK(cudaHostRegister(pageable + 64, 64, 0));
    MEASURED(cudaHostRegister(pageable, 65, 0), cudaErrorHostMemoryAlreadyRegistered);
    MEASURED(cudaHostUnregister(pageable + 72), cudaErrorInvalidValue);
    OK(cudaHostUnregister(pageable + 64));
    MEASURED(cudaHostUnregister(pageable + 64), cudaErrorHostMemoryNotRegistered);
    OK(cudaHostAlloc(&portable, 1, cudaHostAllocPortable));
    OK(cudaHostGetFlags(&flags, portable));
    MEASURED(flags, cudaHostAllocMapped);
    MEASURED(cudaHostGetFlags(&flags, pageable), cudaErrorInvalidValue);
}

static void
expect_pointer(const void *pointer, enum cudaMemoryType type, bool on_device, bool in_host)
{
    struct cudaPointerAttributes attributes;

    OK(cudaPointerGetAttributes(&attributes, pointer));
    MEASURED(attributes.type, type);
    MEASURED(attributes.device, on_device ? 0 : cudaInvalidDeviceId);
    MEASURED(attributes.devicePointer == (on_device ? pointer : NULL), true);
    MEASURED(attributes.hostPointer == (in_host ? pointer : NULL), true);
}

static void
the_runtime_describes_any_pointer(void)
{
    expect_pointer(new_device_memory() + 8, cudaMemoryTypeDevice, true, false);
    expect_pointer(new_pinned_memory() + 8, cudaMemoryTypeHost, true, true);
    expect_pointer(new_managed_memory(), cudaMemoryTypeManaged, true, true);
    expect_pointer(new_pageable_memory(), cudaMemoryTypeUnregistered, false, true);
    expect_pointer(NULL, cudaMemoryTypeUnregistered, false, false);
}

/* Bytes that the driver does not write stay 0xff. */
static uint64_t
attribute_of(CUdeviceptr pointer, CUpointer_attribute attribute)
{
    uint64_t value = UINT64_MAX;

    OK(cuPointerGetAttribute(&value, attribute, pointer));
    return value;
}

static void
the_driver_describes_its_own_pointers(void)
{
    const CUdeviceptr start = (uintptr_t)new_device_memory(), inside = start + 8;
    const CUdeviceptr other = (uintptr_t)new_device_memory();
    const uint64_t unwritten = UINT64_MAX << 32;
    const unsigned on = 1;

    MEASURED(attribute_of(inside, CU_POINTER_ATTRIBUTE_CONTEXT), (intptr_t)current_context());
    MEASURED(attribute_of(inside, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR), (long long)start);
    MEASURED(attribute_of(inside, CU_POINTER_ATTRIBUTE_RANGE_SIZE), SIZE);
    MEASURED(attribute_of(inside, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) ^ unwritten, 2);
    MEASURED(attribute_of(inside, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) ^ unwritten, 0);
    MEASURED(attribute_of(inside, CU_POINTER_ATTRIBUTE_IS_MANAGED) ^ unwritten, 0);
    MEASURED(attribute_of(inside, CU_POINTER_ATTRIBUTE_MAPPED) ^ unwritten, 1);
    MEASURED(attribute_of(inside, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) ^ unwritten, 0);
    MEASURED(attribute_of(inside, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE) >> 8,
             (long long)(unwritten >> 8));
    OK(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, start));
    MEASURED(attribute_of(inside, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) & 0xff, 1);
    MEASURED(attribute_of(inside, CU_POINTER_ATTRIBUTE_BUFFER_ID) ==
                 attribute_of(other, CU_POINTER_ATTRIBUTE_BUFFER_ID),
             false);
}

static void
small_allocations_are_aligned_to_512_and_no_more(void)
{
    uintptr_t device_bits = 0, pinned_bits = 0;
    void *memory;

    for (size_t size = 1; size <= 16; size++) {
        OK(cudaMalloc(&memory, size));
        device_bits |= (uintptr_t)memory;
        OK(cudaMallocHost(&memory, size));
        pinned_bits |= (uintptr_t)memory;
    }
    MEASURED(device_bits % 1024, 512);
    MEASURED(pinned_bits % 1024, 512);
}

static void
a_pitch_is_a_multiple_of_512(void)
{
    const size_t widths[] = {1, 512, 513, 2688}, pitches[] = {512, 512, 1024, 3072};
    CUdeviceptr address;
    size_t pitch;
    void *memory;

    for (size_t i = 0; i < 4; i++) {
        OK(cudaMallocPitch(&memory, &pitch, widths[i], 3));
        MEASURED(pitch, (long long)pitches[i]);
        OK(cudaMemset2D(memory, pitch, 0, pitch, 3));
    }
    MEASURED(cuMemAllocPitch(&address, &pitch, 1, 1, 3), CUDA_ERROR_INVALID_VALUE);
}

static void
a_2d_copy_strips_the_padding_of_rows(void)
{
    uint8_t *device = new_device_memory(), *dense = new_pageable_memory();
    uint8_t *back = new_pinned_memory();
    cudaStream_t stream = new_stream();

    for (int i = 0; i < 12; i++)
        dense[i] = (uint8_t)(i + 1);
    OK(cudaMemsetAsync(device, 0xee, SIZE, stream));
    OK(cudaMemcpy2DAsync(device, 64, dense, 4, 3, 3, cudaMemcpyHostToDevice, stream));
    memset(dense, 0, 12); /* a pageable source has been read */
    MEASURED(byte_at(device + 130), 11);
    MEASURED(byte_at(device + 131), 0xee);
    OK(cudaMemcpy2D(back, 3, device, 64, 3, 3, cudaMemcpyDeviceToHost));
    MEASURED(memcmp(back, "\1\2\3\5\6\7\11\12\13\0", 10), 0);

    const CUDA_MEMCPY2D part = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcDevice = (uintptr_t)device,
                                .srcPitch = 64,
                                .srcXInBytes = 1,
                                .srcY = 1,
                                .dstMemoryType = CU_MEMORYTYPE_HOST,
                                .dstHost = dense,
                                .dstPitch = 4,
                                .dstXInBytes = 2,
                                .WidthInBytes = 2,
                                .Height = 2};

    OK(cuMemcpy2D(&part));
    MEASURED(memcmp(dense, "\0\0\6\7\0\0\12\13\0", 9), 0);
}

static void
a_2d_transfer_keeps_to_its_pitch_and_its_allocation(void)
{
    uint8_t *device = new_device_memory(), *host = new_pageable_memory();
    const enum cudaMemcpyKind in = cudaMemcpyHostToDevice;

    MEASURED(cudaMemcpy2D(device, 8, host, 16, 16, 4, in), cudaErrorInvalidPitchValue);
    MEASURED(cudaMemcpy2D(device, 16, host, 8, 16, 4, in), cudaErrorInvalidPitchValue);
    MEASURED(cudaMemcpy2D(device, 8, host, 16, 16, 1, in), cudaErrorInvalidValue);
    MEASURED(cudaMemcpy2D(device, 2048, host, 16, 16, 3, in), cudaErrorInvalidValue);
    OK(cudaMemcpy2D(device, SIZE - 16, host, 16, 16, 2, in)); /* the last row needs no padding */
    MEASURED(cudaMemset2D(device, 8, 0, 16, 4), cudaErrorInvalidValue);
    OK(cudaMemset2D(device, 8, 0, 16, 1));
    MEASURED(cudaMemset2D(device, 2048, 0, 16, 3), cudaErrorInvalidValue);
}

static void
fills_repeat_their_element_in_each_row(void)
{
    uint8_t *device = new_device_memory(), bytes[16];
    const CUdeviceptr start = (uintptr_t)device;

    OK(cudaMemset(device, 0, SIZE));
    OK(cuMemsetD16(start, 0x0201, 3));
    OK(cuMemsetD2D16(start + 6, 4, 0x0403, 1, 2));
    OK(cuMemsetD2D32Async(start + 12, 64, 0x08070605, 1, 2, NULL));
    OK(cudaMemset2DAsync(device + 8, 64, 0x109, 1, 2, NULL));
    OK(cudaMemcpy(bytes, device, sizeof(bytes), cudaMemcpyDeviceToHost));
    MEASURED(memcmp(bytes, "\1\2\1\2\1\2\3\4\11\0\3\4\5\6\7\10", 16), 0);
    MEASURED(byte_at(device + 72), 9);
    MEASURED(byte_at(device + 79), 8);
    MEASURED(cuMemsetD16(start + 1, 0, 1), CUDA_ERROR_INVALID_VALUE);
}

static void
stream_ordered_memory_serves_the_work_before_its_free(void)
{
    uint8_t *result = new_pinned_memory();
    cudaStream_t stream = new_stream();
    void *memory = &memory;

    OK(cudaMallocAsync(&memory, 0, stream));
    MEASURED(memory != NULL, false);
    OK(cudaMallocAsync(&memory, SIZE, stream));
    stall(stream);
    OK(cudaMemsetAsync(memory, 7, SIZE, stream));
    OK(cudaMemcpyAsync(result, memory, 1, cudaMemcpyDeviceToHost, stream));
    OK(cudaFreeAsync(memory, stream));
    READ(cudaFreeAsync(memory, stream), cudaErrorInvalidValue);
    MEASURED(end_stall(), false);
    MEASURED(*result, 7);
    OK(cudaFreeAsync(NULL, stream));
    OK(cudaFreeAsync(new_device_memory(), stream));
    OK(cudaMallocAsync(&memory, SIZE, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaFree(memory));
}

static long long
pool_attribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute)
{
    uint64_t value = 0;

    OK(cudaMemPoolGetAttribute(pool, attribute, &value));
    return (long long)value;
}

static void
a_pool_counts_its_memory(void)
{
    const struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                                .location.type = cudaMemLocationTypeDevice};
    cudaMemPool_t pool, usual, current;
    uint64_t threshold = 1 << 30;
    void *first, *second;

    OK(cudaDeviceGetDefaultMemPool(&usual, 0));
    MEASURED(cudaMemPoolDestroy(usual), cudaErrorInvalidValue);
    OK(cudaMemPoolCreate(&pool, &properties));
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    MEASURED(pool_attribute(pool, cudaMemPoolAttrReleaseThreshold), 1 << 30);
    MEASURED(pool_attribute(pool, cudaMemPoolReuseAllowOpportunistic), 1);
    OK(cudaMallocFromPoolAsync(&first, SIZE, pool, NULL));
    OK(cudaDeviceSetMemPool(0, pool));
    OK(cudaMallocAsync(&second, SIZE, NULL));
    OK(cudaFreeAsync(first, NULL));
    OK(cudaDeviceSynchronize());
    MEASURED(pool_attribute(pool, cudaMemPoolAttrUsedMemCurrent), SIZE);
    MEASURED(pool_attribute(pool, cudaMemPoolAttrUsedMemHigh), 2 * SIZE);
    OK(cudaFree(second));
    OK(cudaMemPoolTrimTo(pool, 0));
    OK(cudaMemPoolDestroy(pool));
    OK(cudaDeviceGetMemPool(&current, 0));
    MEASURED(current == usual, true);
}

static void
only_managed_memory_is_attached(void)
{
    uint8_t *managed = new_managed_memory();
    cudaStream_t stream = new_stream();

    OK(cudaStreamAttachMemAsync(stream, managed, 0, cudaMemAttachHost));
    OK(cudaStreamAttachMemAsync(stream, managed, SIZE, cudaMemAttachSingle));
    MEASURED(cudaStreamAttachMemAsync(stream, managed, 8, cudaMemAttachGlobal),
             cudaErrorInvalidValue);
    MEASURED(cudaStreamAttachMemAsync(NULL, managed, 0, cudaMemAttachSingle),
             cudaErrorInvalidValue);
    MEASURED(cudaStreamAttachMemAsync(stream, new_device_memory(), 0, cudaMemAttachGlobal),
             cudaErrorInvalidValue);
}

static void
hints_that_name_the_gpu_fail_as_on_a_jetson(void)
{
    const struct cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0},
                                 host = {cudaMemLocationTypeHost, 0};
    uint8_t *managed = new_managed_memory();

    MEASURED(cudaMemPrefetchAsync(new_device_memory(), SIZE, gpu, 0, NULL), cudaErrorInvalidValue);
    OK(cudaMemAdvise(managed, SIZE, cudaMemAdviseSetReadMostly, gpu));
    OK(cudaMemAdvise(managed, SIZE, cudaMemAdviseSetPreferredLocation, host));
    READ(cudaMemPrefetchAsync(managed, SIZE, host, 0, NULL), cudaErrorInvalidDevice);
    READ(cudaMemAdvise(managed, SIZE, cudaMemAdviseSetAccessedBy, gpu), cudaErrorInvalidDevice);
}

static void
managed_memory_has_flags_but_no_stream_frees_it(void)
{
    uint8_t *managed = new_managed_memory();
    unsigned flags = 99;

    OK(cudaHostGetFlags(&flags, managed));
    MEASURED(flags, cudaHostAllocMapped);
    MEASURED(cudaFreeAsync(managed, NULL), cudaErrorNotSupported);
}

static void
a_pool_keeps_memory_up_to_its_threshold_until_it_is_trimmed(void)
{
    uint64_t threshold = UINT64_MAX, reserved = 0;
    cudaMemPool_t pool;
    void *memory;

    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    OK(cudaMallocAsync(&memory, SIZE, NULL));
    OK(cudaFreeAsync(memory, NULL));
    OK(cudaDeviceSynchronize());
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
    MEASURED(reserved >= SIZE, true);
    OK(cudaMemPoolTrimTo(pool, 0));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
    MEASURED(reserved, 0);
    threshold = 0;
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
}

const struct test_case memory_cases[] = {
    CASE(nothing_can_be_allocated_and_copied),
    CASE(the_total_is_enforced),
    CASE(only_pageable_memory_can_be_registered),
    CASE(the_runtime_describes_any_pointer),
    CASE(the_driver_describes_its_own_pointers),
    CASE(small_allocations_are_aligned_to_512_and_no_more),
    CASE(a_pitch_is_a_multiple_of_512),
    CASE(a_2d_copy_strips_the_padding_of_rows),
    CASE(a_2d_transfer_keeps_to_its_pitch_and_its_allocation),
    CASE(fills_repeat_their_element_in_each_row),
    CASE(stream_ordered_memory_serves_the_work_before_its_free),
    CASE(a_pool_counts_its_memory),
    CASE(only_managed_memory_is_attached),
    CASE(hints_that_name_the_gpu_fail_as_on_a_jetson),
    CASE(managed_memory_has_flags_but_no_stream_frees_it),
    CASE(a_pool_keeps_memory_up_to_its_threshold_until_it_is_trimmed),
    {0},
};
