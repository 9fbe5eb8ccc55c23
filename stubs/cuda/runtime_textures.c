/* The runtime's calls for arrays, textures and surfaces, whose structs differ from the driver's. */
#include "runtime.h"

#include <string.h>

static const struct format {
    enum cudaChannelFormatKind kind;
    int bits;
    CUarray_format format;
} formats[] = {
    {cudaChannelFormatKindUnsigned, 8, CU_AD_FORMAT_UNSIGNED_INT8},
    {cudaChannelFormatKindUnsigned, 16, CU_AD_FORMAT_UNSIGNED_INT16},
    {cudaChannelFormatKindUnsigned, 32, CU_AD_FORMAT_UNSIGNED_INT32},
    {cudaChannelFormatKindSigned, 8, CU_AD_FORMAT_SIGNED_INT8},
    {cudaChannelFormatKindSigned, 16, CU_AD_FORMAT_SIGNED_INT16},
    {cudaChannelFormatKindSigned, 32, CU_AD_FORMAT_SIGNED_INT32},
    {cudaChannelFormatKindFloat, 16, CU_AD_FORMAT_HALF},
    {cudaChannelFormatKindFloat, 32, CU_AD_FORMAT_FLOAT},
};

DLS_EXPORT struct cudaChannelFormatDesc
cudaCreateChannelDesc(int x, int y, int z, int w, enum cudaChannelFormatKind kind)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

static int
read_channels(const struct cudaChannelFormatDesc *given, CUarray_format *format, unsigned *channels)
{
    bool has_two = given->y == given->x;
    bool has_four = has_two && given->z == given->x && given->w == given->x;
    bool is_even = has_four || (!given->z && !given->w && (has_two || !given->y));

    for (size_t i = 0; is_even && i < DLS_COUNT(formats); i++) {
        if (formats[i].kind == given->f && formats[i].bits == given->x) {
            *format = formats[i].format;
            *channels = has_four ? 4 : 1 + has_two;
            return 0;
        }
    }
    return dlf_refuse(
        cudaErrorInvalidChannelDescriptor, MSG_BAD_ARGUMENT,
        "a texel cannot have channels of %d, %d, %d and %d bits of kind %d; give it 1, "
        "2 or 4 that are alike",
        given->x, given->y, given->z, given->w, (int)given->f);
}

/* ---- Arrays ---- */

static int
describe_array(cudaArray_const_t array, struct cudaChannelFormatDesc *format, size_t *width)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {0};
    int status = cuArray3DGetDescriptor(&shape, (CUarray)(uintptr_t)array);

    for (size_t i = 0; i < DLS_COUNT(formats); i++) {
        int bits = formats[i].bits;
        int last_bits = shape.NumChannels == 4 ? bits : 0;

        if (formats[i].format == shape.Format)
            *format = cudaCreateChannelDesc(bits, shape.NumChannels > 1 ? bits : 0, last_bits,
                                            last_bits, formats[i].kind);
    }
    *width = shape.Width;
    return status;
}

DLS_EXPORT cudaError_t
cudaGetChannelDesc(struct cudaChannelFormatDesc *format, cudaArray_const_t array)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    size_t width;

    if (!status)
        status = format ? describe_array(array, format, &width) : runtime_null_argument();
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format, size_t width,
                size_t height, unsigned int flags)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    CUDA_ARRAY3D_DESCRIPTOR shape = {.Width = width, .Height = height, .Flags = flags};

    if (!status)
        status = format ? read_channels(format, &shape.Format, &shape.NumChannels)
                        : runtime_null_argument();
    if (!status)
        status = cuArray3DCreate((CUarray *)array, &shape);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaFreeArray(cudaArray_t array)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (!status && array)
        status = cuArrayDestroy((CUarray)array);
    return runtime_result(status);
}

/* ---- Copies ---- */

/* A part of an array, and the memory at the copy's other end. */
struct window {
    cudaArray_const_t array;
    size_t x, y, width, rows;
    const void *memory;
    size_t pitch;
    bool is_target; /* The array is. */
};

/* `stream` is NULL for a synchronous copy. */
static int
copy_window(struct window window, enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    CUDA_MEMCPY2D plan = {.WidthInBytes = window.width, .Height = window.rows};
    enum cudaMemcpyKind with_host =
        window.is_target ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;

    if (kind != with_host && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return dlf_refuse(cudaErrorInvalidMemcpyDirection, MSG_BAD_ARGUMENT,
                          "the kind of copy is %d; pass one that has the array on the device",
                          (int)kind);
    if (window.rows > 1 && window.width > window.pitch)
        return dlf_refuse(cudaErrorInvalidPitchValue, MSG_BAD_ARGUMENT,
                          "a width of %zu does not fit in a pitch of %zu; give both in bytes",
                          window.width, window.pitch);
    if (window.is_target) {
        plan.dstMemoryType = CU_MEMORYTYPE_ARRAY;
        plan.dstArray = (CUarray)(uintptr_t)window.array;
        plan.dstXInBytes = window.x;
        plan.dstY = window.y;
        plan.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
        plan.srcDevice = (uintptr_t)window.memory;
        plan.srcPitch = window.pitch;
    } else {
        plan.srcMemoryType = CU_MEMORYTYPE_ARRAY;
        plan.srcArray = (CUarray)(uintptr_t)window.array;
        plan.srcXInBytes = window.x;
        plan.srcY = window.y;
        plan.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
        plan.dstDevice = (uintptr_t)window.memory;
        plan.dstPitch = window.pitch;
    }
    return stream ? cuMemcpy2DAsync(&plan, *stream) : cuMemcpy2DUnaligned(&plan);
}

/* Copies `size` bytes that run on from one row into the next: the end of a row, rows, and a start.
 */
static int
copy_run(struct window window, size_t size, enum cudaMemcpyKind kind)
{
    struct cudaChannelFormatDesc format = {0};
    size_t width;
    int status = describe_array(window.array, &format, &width);

    window.pitch = width * (size_t)(format.x + format.y + format.z + format.w) / 8;
    while (!status && size > 0) {
        bool is_whole = window.x == 0 && window.pitch > 0 && size >= window.pitch;
        size_t room = window.x < window.pitch ? window.pitch - window.x : size;

        window.width = size < room ? size : room;
        window.rows = is_whole ? size / window.pitch : 1;
        status = copy_window(window, kind, NULL);
        size -= window.width * window.rows;
        window.memory = (const char *)window.memory + window.width * window.rows;
        window.x = 0;
        window.y += window.rows;
    }
    return status;
}

DLS_EXPORT cudaError_t
cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t size,
                  enum cudaMemcpyKind kind)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    const struct window window = {to, x, y, .memory = from, .is_target = true};

    return runtime_result(status ? status : copy_run(window, size, kind));
}

DLS_EXPORT cudaError_t
cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                    enum cudaMemcpyKind kind)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    const struct window window = {from, x, y, .memory = to};

    return runtime_result(status ? status : copy_run(window, size, kind));
}

DLS_EXPORT cudaError_t
cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch,
                    size_t width, size_t rows, enum cudaMemcpyKind kind)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    const struct window window = {to, x, y, width, rows, from, pitch, true};

    return runtime_result(status ? status : copy_window(window, kind, NULL));
}

DLS_EXPORT cudaError_t
cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,
                      size_t width, size_t rows, enum cudaMemcpyKind kind)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    const struct window window = {from, x, y, width, rows, to, pitch, false};

    return runtime_result(status ? status : copy_window(window, kind, NULL));
}

DLS_EXPORT cudaError_t
cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch,
                         size_t width, size_t rows, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    const struct window window = {to, x, y, width, rows, from, pitch, true};

    return runtime_result(status ? status : copy_window(window, kind, &stream));
}

DLS_EXPORT cudaError_t
cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,
                           size_t width, size_t rows, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    const struct window window = {from, x, y, width, rows, to, pitch, false};

    return runtime_result(status ? status : copy_window(window, kind, &stream));
}

/* ---- Objects ---- */

static int
read_resource(const struct cudaResourceDesc *given, CUDA_RESOURCE_DESC *resource,
              struct cudaChannelFormatDesc *format)
{
    size_t width;

    resource->resType = (CUresourcetype)given->resType;
    switch (given->resType) {
    case cudaResourceTypeArray:
        resource->res.array.hArray = (CUarray)given->res.array.array;
        return describe_array(given->res.array.array, format, &width);
    case cudaResourceTypeLinear:
        *format = given->res.linear.desc;
        resource->res.linear.devPtr = (uintptr_t)given->res.linear.devPtr;
        resource->res.linear.sizeInBytes = given->res.linear.sizeInBytes;
        return read_channels(format, &resource->res.linear.format,
                             &resource->res.linear.numChannels);
    case cudaResourceTypePitch2D:
        *format = given->res.pitch2D.desc;
        resource->res.pitch2D.devPtr = (uintptr_t)given->res.pitch2D.devPtr;
        resource->res.pitch2D.width = given->res.pitch2D.width;
        resource->res.pitch2D.height = given->res.pitch2D.height;
        resource->res.pitch2D.pitchInBytes = given->res.pitch2D.pitchInBytes;
        return read_channels(format, &resource->res.pitch2D.format,
                             &resource->res.pitch2D.numChannels);
    }
    return 0; /* The driver refuses it. */
}

static int
read_settings(const struct cudaTextureDesc *given, struct cudaChannelFormatDesc format,
              CUDA_TEXTURE_DESC *settings)
{
    bool is_integer = format.f != cudaChannelFormatKindFloat;
    bool normalises = given->readMode == cudaReadModeNormalizedFloat;

    if (normalises && (!is_integer || format.x == 32))
        return dlf_refuse(cudaErrorInvalidNormSetting, MSG_BAD_ARGUMENT,
                          "only integers of 8 and 16 bits can be read as normalised floats; use "
                          "cudaReadModeElementType");
    if (is_integer && !normalises && given->filterMode == cudaFilterModeLinear)
        return dlf_refuse(cudaErrorInvalidFilterSetting, MSG_BAD_ARGUMENT,
                          "integers cannot be filtered; use cudaReadModeNormalizedFloat");
    for (size_t i = 0; i < DLS_COUNT(settings->addressMode); i++)
        settings->addressMode[i] = (CUaddress_mode)given->addressMode[i];
    settings->filterMode = (CUfilter_mode)given->filterMode;
    settings->flags = normalises ? 0 : CU_TRSF_READ_AS_INTEGER;
    settings->flags |= given->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0;
    settings->flags |= given->sRGB ? CU_TRSF_SRGB : 0;
    memcpy(settings->borderColor, given->borderColor, sizeof(settings->borderColor));
    return 0;
}

DLS_EXPORT cudaError_t
cudaCreateTextureObject(cudaTextureObject_t *texture, const struct cudaResourceDesc *resource,
                        const struct cudaTextureDesc *settings,
                        const struct cudaResourceViewDesc *view)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    struct cudaChannelFormatDesc format = {0};
    CUDA_RESOURCE_DESC own_resource = {0};
    CUDA_TEXTURE_DESC own_settings = {0};

    if (status || !resource || !settings)
        return runtime_result(status ? status : runtime_null_argument());
    status = read_resource(resource, &own_resource, &format);
    if (!status)
        status = read_settings(settings, format, &own_settings);
    if (!status)
        status = cuTexObjectCreate(texture, &own_resource, &own_settings, (const void *)view);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaCreateSurfaceObject(cudaSurfaceObject_t *surface, const struct cudaResourceDesc *resource)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    struct cudaChannelFormatDesc format;
    CUDA_RESOURCE_DESC own_resource = {0};

    if (!status)
        status =
            resource ? read_resource(resource, &own_resource, &format) : runtime_null_argument();
    if (!status)
        status = cuSurfObjectCreate(surface, &own_resource);
    return runtime_result(status);
}
