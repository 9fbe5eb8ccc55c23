/* Arrays of one and two dimensions. */
#include "texture.h"

#define ROW_ALIGNMENT 16

struct array *
require_array(CUarray handle, int *status)
{
    return dlf_require(handle, DLF_ARRAY, CUDA_ERROR_INVALID_HANDLE, status);
}

void
require_format(CUarray_format format, unsigned channels, struct kernels_texture *texels,
               int *status)
{
    static const struct {
        CUarray_format format;
        enum kernels_channel channel;
        uint8_t size;
    } formats[] = {
        {CU_AD_FORMAT_UNSIGNED_INT8, KERNELS_UNSIGNED, 1},
        {CU_AD_FORMAT_UNSIGNED_INT16, KERNELS_UNSIGNED, 2},
        {CU_AD_FORMAT_UNSIGNED_INT32, KERNELS_UNSIGNED, 4},
        {CU_AD_FORMAT_SIGNED_INT8, KERNELS_SIGNED, 1},
        {CU_AD_FORMAT_SIGNED_INT16, KERNELS_SIGNED, 2},
        {CU_AD_FORMAT_SIGNED_INT32, KERNELS_SIGNED, 4},
        {CU_AD_FORMAT_HALF, KERNELS_FLOAT, 2},
        {CU_AD_FORMAT_FLOAT, KERNELS_FLOAT, 4},
    };

    if (*status)
        return;
    for (size_t i = 0; i < DLS_COUNT(formats); i++) {
        if (formats[i].format != format || (channels != 1 && channels != 2 && channels != 4))
            continue;
        texels->channels = (uint8_t)channels;
        texels->channel = formats[i].channel;
        texels->channel_size = formats[i].size;
        return;
    }
    *status = dlf_refuse(
        CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
        "a texel cannot have %u channels of format %#x; give it 1, 2 or 4 integers or floats",
        channels, (unsigned)format);
}

static void
destroy(void *object)
{
    struct array *array = object;

    list_remove(&array->in_context);
    memory_release(array->range);
    dlf_unref(array->range);
}

static int
check_shape(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    if (shape->Depth ||
        shape->Flags & ~(unsigned)(CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_TEXTURE_GATHER))
        return dlf_refuse(
            CUDA_ERROR_NOT_SUPPORTED, MSG_UNSUPPORTED,
            "the fake's arrays have no depth, layers or cube maps; use cuda=real on a GPU");
    if (!shape->Width ||
        shape->Width > (size_t)device_attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH) ||
        shape->Height > (size_t)device_attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "an array cannot be %zu by %zu; keep to 131072 by 65536 texels",
                          shape->Width, shape->Height);
    return 0;
}

DLS_EXPORT CUresult
cuArray3DCreate(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    DLF_SCOPE int status = driver_begin(__func__, array && shape);
    struct context *context = require_healthy_context(&status);
    struct kernels_texture texels = {0};

    if (!context || !array || !shape)
        return status;
    status = check_capture_mode();
    if (!status)
        status = check_shape(shape);
    require_format(shape->Format, shape->NumChannels, &texels, &status);
    texels.width = (uint32_t)shape->Width;
    texels.height = shape->Height ? (uint32_t)shape->Height : 1;
    texels.pitch = (uint64_t)texels.width * texels.channels * texels.channel_size;
    texels.pitch += -texels.pitch % ROW_ALIGNMENT;

    struct dlf_range *range =
        memory_allocate(context, texels.pitch * texels.height, DLF_DEVICE_MEMORY, &status);

    if (!range)
        return status;

    struct array *made = dlf_create(DLF_ARRAY, sizeof(*made), destroy);

    if (!made) {
        memory_release(range);
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    }
    dlf_exempt(range);
    made->range = dlf_ref(range);
    made->descriptor = *shape;
    made->texels = texels;
    made->texels.address = dlf_range_start(range);
    list_add(&context->arrays, &made->in_context, made);
    *array = made->object.handle;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuArrayCreate(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    DLF_SCOPE int status = driver_begin(__func__, shape);

    if (status || !shape)
        return status;
    return cuArray3DCreate(array, &(CUDA_ARRAY3D_DESCRIPTOR){.Width = shape->Width,
                                                             .Height = shape->Height,
                                                             .Format = shape->Format,
                                                             .NumChannels = shape->NumChannels});
}

DLS_EXPORT CUresult
cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array)
{
    DLF_SCOPE int status = driver_begin(__func__, shape);
    const struct array *found = require_array(array, &status);

    if (found && shape)
        *shape = found->descriptor;
    return status;
}

/* Like any free, it waits for the device. */
DLS_EXPORT CUresult
cuArrayDestroy(CUarray array)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    const struct array *found = require_array(array, &status);

    if (!found)
        return status;
    status = cuMemFree(dlf_range_start(found->range));
    /* A capture refuses the free. After a sticky error the memory is gone all the same. */
    if (status != CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
        dlf_close(dlf_lookup(array, DLF_ARRAY));
    return status;
}

void
arrays_drop(struct context *context)
{
    while (list_next(&context->arrays))
        dlf_close(list_next(&context->arrays));
}
