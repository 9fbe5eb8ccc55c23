/* Texture and surface objects. One names its memory by address, and so does not keep it alive. */
#include "texture.h"

#include <string.h>

struct texture {
    struct dlf_object object;
    struct list in_context;
    struct kernels_texture facts;
};

/* Programs that work destroy an object straight after the launch that uses it, so the last are
 * kept. */
#define RETIRED_MAX 1024

static struct retired {
    uint64_t handle;
    enum dlf_kind kind;
    struct kernels_texture facts;
} retired[RETIRED_MAX];
static size_t retired_count;

static void
destroy(void *texture)
{
    list_remove(&((struct texture *)texture)->in_context);
}

static int
give(unsigned long long *handle, enum dlf_kind kind, struct context *context,
     const struct kernels_texture *facts)
{
    struct texture *made = dlf_create(kind, sizeof(*made), destroy);

    if (!made)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    made->facts = *facts;
    list_add(&context->textures, &made->in_context, made);
    *handle = (uintptr_t)made->object.handle;
    return CUDA_SUCCESS;
}

static int
check_memory(const struct kernels_texture *facts, size_t width, size_t height)
{
    int alignment = device_attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
    int pitch_alignment = device_attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT);
    size_t texel = (size_t)facts->channels * facts->channel_size;

    if (!memory_at(facts->address))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNKNOWN_POINTER,
                          "%p is not live CUDA memory; pass some that is",
                          (void *)(uintptr_t)facts->address);
    if (facts->address % (unsigned)alignment || facts->pitch % (unsigned)pitch_alignment)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_MISALIGNED,
                          "a texture's address must be a multiple of %d, and its pitch one of %d; "
                          "allocate it with cudaMallocPitch",
                          alignment, pitch_alignment);
    if (!width || !height || width > INT32_MAX || height > INT32_MAX ||
        (facts->pitch && width * texel > facts->pitch))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "a texture cannot have %zu rows of %zu texels at this pitch; give the "
                          "width in texels, and the pitch in bytes",
                          height, width);
    return 0;
}

static int
read_resource(const CUDA_RESOURCE_DESC *resource, struct kernels_texture *facts)
{
    size_t width, height = 1;
    int status = 0;

    if (resource->resType == CU_RESOURCE_TYPE_ARRAY) {
        const struct array *array = require_array(resource->res.array.hArray, &status);

        if (array)
            *facts = array->texels;
        return status;
    }
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        require_format(resource->res.linear.format, resource->res.linear.numChannels, facts,
                       &status);
        if (status)
            return status;
        facts->address = resource->res.linear.devPtr;
        width = resource->res.linear.sizeInBytes / facts->channels / facts->channel_size;
    } else if (resource->resType == CU_RESOURCE_TYPE_PITCH2D) {
        require_format(resource->res.pitch2D.format, resource->res.pitch2D.numChannels, facts,
                       &status);
        facts->address = resource->res.pitch2D.devPtr;
        facts->pitch = resource->res.pitch2D.pitchInBytes;
        width = resource->res.pitch2D.width;
        height = resource->res.pitch2D.height;
    } else {
        return dlf_refuse(
            CUDA_ERROR_NOT_SUPPORTED, MSG_UNSUPPORTED,
            "the fake has no textures over resources of type %d; use an array, linear "
            "or pitched memory",
            (int)resource->resType);
    }
    facts->width = (uint32_t)width;
    facts->height = (uint32_t)height;
    return status ? status : check_memory(facts, width, height);
}

static int
read_settings(const CUDA_TEXTURE_DESC *settings, bool is_linear, struct kernels_texture *facts)
{
    bool is_integer = facts->channel != KERNELS_FLOAT;

    facts->normalises_values =
        is_integer && facts->channel_size < 4 && !(settings->flags & CU_TRSF_READ_AS_INTEGER);
    if (settings->flags & CU_TRSF_SRGB)
        return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_UNSUPPORTED,
                          "the fake's textures do not convert sRGB; use cuda=real on a GPU");
    /* Linear memory is only fetched by index, and gives zeros outside. */
    if (is_linear) {
        facts->addressing[0] = facts->addressing[1] = KERNELS_BORDER;
        return 0;
    }
    facts->filters = settings->filterMode == CU_TR_FILTER_MODE_LINEAR;
    facts->normalises_coordinates = settings->flags & CU_TRSF_NORMALIZED_COORDINATES;
    memcpy(facts->border, settings->borderColor, sizeof(facts->border));
    for (size_t i = 0; i < DLS_COUNT(facts->addressing); i++)
        facts->addressing[i] = (enum kernels_addressing)settings->addressMode[i];
    if (facts->addressing[0] > KERNELS_BORDER || facts->addressing[1] > KERNELS_BORDER ||
        (facts->filters && is_integer && !facts->normalises_values))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "the texture has an unknown address mode, or filters integers; read "
                          "those as normalised floats");
    return 0;
}

DLS_EXPORT CUresult
cuTexObjectCreate(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                  const CUDA_TEXTURE_DESC *settings, const CUDA_RESOURCE_VIEW_DESC *view)
{
    DLF_SCOPE int status = driver_begin(__func__, texture && resource && settings);
    struct context *context = require_healthy_context(&status);
    struct kernels_texture facts = {0};

    if (!context || !texture || !resource || !settings)
        return status;
    if (view)
        return dlf_refuse(
            CUDA_ERROR_NOT_SUPPORTED, MSG_UNSUPPORTED,
            "the fake's textures have no views; pass NULL, or use cuda=real on a GPU");
    status = read_resource(resource, &facts);
    if (!status)
        status = read_settings(settings, resource->resType == CU_RESOURCE_TYPE_LINEAR, &facts);
    return status ? status : give(texture, DLF_TEXTURE, context, &facts);
}

DLS_EXPORT CUresult
cuSurfObjectCreate(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource)
{
    DLF_SCOPE int status =
        driver_begin(__func__, surface && resource && resource->resType == CU_RESOURCE_TYPE_ARRAY);
    struct context *context = require_healthy_context(&status);

    if (!context || !surface || !resource)
        return status;

    const struct array *array = require_array(resource->res.array.hArray, &status);

    return array ? give(surface, DLF_SURFACE, context, &array->texels) : status;
}

static int
withdraw(const char *call, unsigned long long handle, enum dlf_kind kind)
{
    DLF_SCOPE int status = driver_begin(call, true);

    if (!handle)
        return status;

    struct texture *texture =
        dlf_require((void *)(uintptr_t)handle, kind, CUDA_ERROR_INVALID_VALUE, &status);

    if (!texture)
        return status;
    retired[retired_count++ % RETIRED_MAX] = (struct retired){handle, kind, texture->facts};
    dlf_close(texture);
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuTexObjectDestroy(CUtexObject texture)
{
    return withdraw(__func__, texture, DLF_TEXTURE);
}

DLS_EXPORT CUresult
cuSurfObjectDestroy(CUsurfObject surface)
{
    return withdraw(__func__, surface, DLF_SURFACE);
}

bool
texture_describe(uint64_t handle, bool is_surface, struct kernels_texture *texture)
{
    enum dlf_kind kind = is_surface ? DLF_SURFACE : DLF_TEXTURE;
    const struct texture *live = dlf_lookup((void *)(uintptr_t)handle, kind);

    if (live) {
        *texture = live->facts;
        return true;
    }
    for (size_t i = 0; i < RETIRED_MAX; i++) {
        if (retired[i].handle == handle && retired[i].kind == kind) {
            *texture = retired[i].facts;
            return true;
        }
    }
    return false;
}

void
textures_drop(struct context *context)
{
    while (list_next(&context->textures))
        dlf_close(list_next(&context->textures));
}
