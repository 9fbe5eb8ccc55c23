/* The runtime's calls for memory that do more than pass their arguments on. */
#include "runtime.h"

/* Unlike the driver, the runtime allows an allocation of nothing. */
static int
allocate_nothing(void **memory)
{
    if (!memory)
        return runtime_null_argument();
    *memory = NULL;
    return 0;
}

DLS_EXPORT cudaError_t
cudaMalloc(void **memory, size_t size)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (!status)
        status = size ? (int)cuMemAlloc((void *)memory, size) : allocate_nothing(memory);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaMallocManaged(void **memory, size_t size, unsigned int flags)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (!status)
        status =
            size ? (int)cuMemAllocManaged((void *)memory, size, flags) : allocate_nothing(memory);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaMallocPitch(void **memory, size_t *pitch, size_t width, size_t rows)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (status || !pitch)
        return runtime_result(status ? status : runtime_null_argument());
    if (width && rows)
        return runtime_result(cuMemAllocPitch((void *)memory, pitch, width, rows, 4));
    *pitch = 0;
    return runtime_result(allocate_nothing(memory));
}

DLS_EXPORT cudaError_t
cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *memory)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (status || !attributes)
        return runtime_result(status ? status : runtime_null_argument());

    unsigned type = 0, is_managed = 0;
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *answers[] = {&type, &is_managed, &attributes->device, &attributes->devicePointer,
                       &attributes->hostPointer};

    status = cuPointerGetAttributes(DLS_COUNT(asked), asked, answers, (uintptr_t)memory);
    attributes->type = is_managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type;
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaMemAdvise_v2(const void *memory, size_t size, enum cudaMemoryAdvise advice,
                 struct cudaMemLocation location)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    CUmemLocation place = {(CUmemLocationType)location.type, location.id};

    if (!status)
        status = cuMemAdvise_v2((uintptr_t)memory, size, (CUmem_advise)advice, place);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaMemPrefetchAsync_v2(const void *memory, size_t size, struct cudaMemLocation location,
                        unsigned int flags, cudaStream_t stream)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    CUmemLocation place = {(CUmemLocationType)location.type, location.id};

    if (!status)
        status = cuMemPrefetchAsync_v2((uintptr_t)memory, size, place, flags, stream);
    return runtime_result(status);
}

/* Before CUDA 13, these two take a device's number, which arrives as the location's first word. */
static struct cudaMemLocation
location_in_release(struct cudaMemLocation given)
{
    int device = (int)given.type;

    if (runtime_release >= 13)
        return given;
    if (device == cudaCpuDeviceId)
        return (struct cudaMemLocation){cudaMemLocationTypeHost, 0};
    return (struct cudaMemLocation){cudaMemLocationTypeDevice, device};
}

DLS_EXPORT cudaError_t
cudaMemAdvise(const void *memory, size_t size, enum cudaMemoryAdvise advice,
              struct cudaMemLocation location)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    return status ? runtime_result(status)
                  : cudaMemAdvise_v2(memory, size, advice, location_in_release(location));
}

DLS_EXPORT cudaError_t
cudaMemPrefetchAsync(const void *memory, size_t size, struct cudaMemLocation location,
                     unsigned int flags, cudaStream_t stream)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (status)
        return runtime_result(status);
    /* An older release has its stream where the flags are. The answer does not depend on it. */
    if (runtime_release < 13)
        return cudaMemPrefetchAsync_v2(memory, size, location_in_release(location), 0, NULL);
    return cudaMemPrefetchAsync_v2(memory, size, location, flags, stream);
}

/* The driver checks only that what is said to be on the device is not pageable. */
static CUmemorytype
type_of(bool on_device)
{
    return on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_UNIFIED;
}

/* `stream` is NULL for a synchronous copy. */
static int
copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t rows,
          enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    const CUDA_MEMCPY2D plan = {
        .dstMemoryType =
            type_of(kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice),
        .dstDevice = (uintptr_t)to,
        .dstPitch = to_pitch,
        .srcMemoryType =
            type_of(kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice),
        .srcDevice = (uintptr_t)from,
        .srcPitch = from_pitch,
        .WidthInBytes = width,
        .Height = rows,
    };

    if (width && rows && (unsigned)kind > cudaMemcpyDefault)
        return dlf_refuse(cudaErrorInvalidMemcpyDirection, MSG_BAD_ARGUMENT,
                          "the kind of copy is %d; pass a cudaMemcpyKind", (int)kind);
    if (rows > 1 && (width > to_pitch || width > from_pitch))
        return dlf_refuse(cudaErrorInvalidPitchValue, MSG_BAD_ARGUMENT,
                          "a width of %zu does not fit in pitches of %zu and %zu; give all three "
                          "in bytes",
                          width, to_pitch, from_pitch);
    return stream ? cuMemcpy2DAsync(&plan, *stream) : cuMemcpy2DUnaligned(&plan);
}

static int
copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    return copy_rows(to, size, from, size, size, 1, kind, stream);
}

DLS_EXPORT cudaError_t
cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    return runtime_result(status ? status : copy(to, from, size, kind, NULL));
}

DLS_EXPORT cudaError_t
cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                cudaStream_t stream)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    return runtime_result(status ? status : copy(to, from, size, kind, &stream));
}

DLS_EXPORT cudaError_t
cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
             size_t rows, enum cudaMemcpyKind kind)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (!status)
        status = copy_rows(to, to_pitch, from, from_pitch, width, rows, kind, NULL);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                  size_t rows, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (!status)
        status = copy_rows(to, to_pitch, from, from_pitch, width, rows, kind, &stream);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaGetSymbolAddress(void **memory, const void *symbol)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    size_t size;

    return runtime_result(status ? status : dlf_cuda_find_variable((void *)memory, &size, symbol));
}

DLS_EXPORT cudaError_t
cudaGetSymbolSize(size_t *size, const void *symbol)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    CUdeviceptr memory;

    return runtime_result(status ? status : dlf_cuda_find_variable(&memory, size, symbol));
}

/* A part of a variable, for a copy whose other end is in the host if it is of the `usual` kind. */
static void *
require_part(const void *symbol, size_t offset, size_t size, enum cudaMemcpyKind kind,
             enum cudaMemcpyKind usual, int *status)
{
    CUdeviceptr memory = 0;
    size_t whole = 0;

    if (*status || !size)
        return NULL;
    *status = dlf_cuda_find_variable(&memory, &whole, symbol);
    if (*status)
        return NULL;
    if (offset > whole || size > whole - offset)
        *status = dlf_refuse(cudaErrorInvalidValue, MSG_BUFFER_TOO_SMALL,
                             "%zu bytes from byte %zu go past the variable's %zu; copy less", size,
                             offset, whole);
    else if (kind != usual && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        *status = dlf_refuse(cudaErrorInvalidMemcpyDirection, MSG_BAD_ARGUMENT,
                             "the kind of copy is %d, but the variable is on the device; pass "
                             "cudaMemcpyDefault",
                             (int)kind);
    return (void *)(uintptr_t)(memory + offset);
}

static cudaError_t
copy_to_symbol(const char *call, const void *symbol, const void *from, size_t size, size_t offset,
               enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    DLF_SCOPE int status = runtime_begin(call);
    void *to = require_part(symbol, offset, size, kind, cudaMemcpyHostToDevice, &status);

    return runtime_result(status ? status : copy(to, from, size, kind, stream));
}

static cudaError_t
copy_from_symbol(const char *call, void *to, const void *symbol, size_t size, size_t offset,
                 enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    DLF_SCOPE int status = runtime_begin(call);
    const void *from = require_part(symbol, offset, size, kind, cudaMemcpyDeviceToHost, &status);

    return runtime_result(status ? status : copy(to, from, size, kind, stream));
}

DLS_EXPORT cudaError_t
cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                   enum cudaMemcpyKind kind)
{
    return copy_to_symbol(__func__, symbol, from, size, offset, kind, NULL);
}

DLS_EXPORT cudaError_t
cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size, size_t offset,
                        enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_to_symbol(__func__, symbol, from, size, offset, kind, &stream);
}

DLS_EXPORT cudaError_t
cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                     enum cudaMemcpyKind kind)
{
    return copy_from_symbol(__func__, to, symbol, size, offset, kind, NULL);
}

DLS_EXPORT cudaError_t
cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                          enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_from_symbol(__func__, to, symbol, size, offset, kind, &stream);
}
