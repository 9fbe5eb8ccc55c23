/* The driver's calls that copy and fill. Each makes a plan for transfer.c. */
#include "texture.h"
#include "transfer.h"

enum {
    ANYWHERE = 0,
    TO_CUDA = 1,
    FROM_CUDA = 2
};

/* The stream of an asynchronous call, or NULL for a synchronous one. */
static int
submit(const struct transfer_plan *plan, const CUstream *stream)
{
    return transfer_submit(plan, stream ? *stream : NULL, stream != NULL);
}

static int
copy_1d(const char *call, uintptr_t to, uintptr_t from, size_t size, unsigned sides,
        const CUstream *stream)
{
    DLF_SCOPE int status = driver_begin(call, true);
    const struct transfer_plan plan = {
        .to = {.address = to, .must_be_cuda = sides & TO_CUDA},
        .from = {.address = from, .must_be_cuda = sides & FROM_CUDA},
        .width = size,
        .rows = 1,
    };

    return status ? status : submit(&plan, stream);
}

DLS_EXPORT CUresult
cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy_1d(__func__, to, from, size, ANYWHERE, NULL);
}

DLS_EXPORT CUresult
cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size)
{
    return copy_1d(__func__, to, (uintptr_t)from, size, TO_CUDA, NULL);
}

DLS_EXPORT CUresult
cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size)
{
    return copy_1d(__func__, (uintptr_t)to, from, size, FROM_CUDA, NULL);
}

DLS_EXPORT CUresult
cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy_1d(__func__, to, from, size, TO_CUDA | FROM_CUDA, NULL);
}

DLS_EXPORT CUresult
cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_1d(__func__, to, from, size, ANYWHERE, &stream);
}

DLS_EXPORT CUresult
cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return copy_1d(__func__, to, (uintptr_t)from, size, TO_CUDA, &stream);
}

DLS_EXPORT CUresult
cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_1d(__func__, (uintptr_t)to, from, size, FROM_CUDA, &stream);
}

DLS_EXPORT CUresult
cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_1d(__func__, to, from, size, TO_CUDA | FROM_CUDA, &stream);
}

/* One end of a CUDA_MEMCPY2D. */
struct corner {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, pitch;
    CUarray array;
};

/* Gives the same place as device memory. */
static struct corner
corner_in_array(struct corner corner, size_t width, size_t rows, const char *role, int *status)
{
    const struct array *array = require_array(corner.array, status);

    if (!array)
        return corner;

    const struct kernels_texture *texels = &array->texels;
    size_t row_size = (size_t)texels->width * texels->channels * texels->channel_size;

    if (width > row_size || corner.x > row_size - width || rows > texels->height ||
        corner.y > texels->height - rows)
        *status =
            dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BUFFER_TOO_SMALL,
                       "the copy goes past the %s, an array of %" PRIu32 " rows of %zu bytes; "
                       "give the width and x in bytes",
                       role, texels->height, row_size);
    corner.type = CU_MEMORYTYPE_DEVICE;
    corner.device = texels->address;
    corner.pitch = texels->pitch;
    return corner;
}

static struct side
require_side(struct corner corner, size_t width, size_t rows, const char *role, int *status)
{
    if (corner.type == CU_MEMORYTYPE_ARRAY)
        corner = corner_in_array(corner, width, rows, role, status);

    uintptr_t base = corner.type == CU_MEMORYTYPE_HOST ? (uintptr_t)corner.host : corner.device;
    struct side side = {.address = base + corner.y * corner.pitch + corner.x,
                        .pitch = corner.pitch,
                        .must_be_cuda = corner.type == CU_MEMORYTYPE_DEVICE};

    if (*status || !width || !rows)
        return side;
    if (corner.type != CU_MEMORYTYPE_HOST && corner.type != CU_MEMORYTYPE_DEVICE &&
        corner.type != CU_MEMORYTYPE_UNIFIED)
        *status = dlf_refuse(
            CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
            "the %s has memory type %d; pass host, device or unified memory, or an array", role,
            (int)corner.type);
    else if ((rows > 1 || corner.pitch) &&
             (width > corner.pitch || corner.x > corner.pitch - width))
        *status = dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                             "%zu bytes from byte %zu do not fit in the %s's pitch of %zu; give "
                             "the width and the pitch in bytes",
                             width, corner.x, role, corner.pitch);
    return side;
}

static int
copy_2d(const char *call, const CUDA_MEMCPY2D *given, const CUstream *stream)
{
    DLF_SCOPE int status = driver_begin(call, given);

    if (status || !given)
        return status;

    const struct corner to = {given->dstMemoryType, given->dstHost, given->dstDevice,
                              given->dstXInBytes,   given->dstY,    given->dstPitch,
                              given->dstArray};
    const struct corner from = {given->srcMemoryType, given->srcHost, given->srcDevice,
                                given->srcXInBytes,   given->srcY,    given->srcPitch,
                                given->srcArray};
    struct transfer_plan plan = {.width = given->WidthInBytes, .rows = given->Height};

    plan.to = require_side(to, plan.width, plan.rows, "target", &status);
    plan.from = require_side(from, plan.width, plan.rows, "source", &status);
    return status ? status : submit(&plan, stream);
}

DLS_EXPORT CUresult
cuMemcpy2D(const CUDA_MEMCPY2D *copy)
{
    return copy_2d(__func__, copy, NULL);
}

DLS_EXPORT CUresult
cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *copy)
{
    return copy_2d(__func__, copy, NULL);
}

DLS_EXPORT CUresult
cuMemcpy2DAsync(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    return copy_2d(__func__, copy, &stream);
}

/* Sets `count` elements, each of `size` bytes, in each row. */
static int
fill(const char *call, uintptr_t to, size_t pitch, uint32_t value, size_t size, size_t count,
     size_t rows, const CUstream *stream)
{
    static const uint32_t repeats[] = {[1] = 0x01010101, [2] = 0x00010001, [4] = 1};
    bool aligned = to % size == 0 && (rows <= 1 || pitch % size == 0);
    DLF_SCOPE int status = driver_begin(call, count <= SIZE_MAX / size && aligned);
    /* Unlike a copy, a fill of one row ignores its pitch. */
    const struct corner corner = {
        .type = CU_MEMORYTYPE_DEVICE, .device = to, .pitch = rows > 1 ? pitch : 0};
    struct transfer_plan plan = {
        .width = count * size, .rows = rows, .is_fill = true, .pattern = value * repeats[size]};

    plan.to = require_side(corner, plan.width, rows, "target", &status);
    return status ? status : submit(&plan, stream);
}

DLS_EXPORT CUresult
cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count)
{
    return fill(__func__, to, 0, value, sizeof(value), count, 1, NULL);
}

DLS_EXPORT CUresult
cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count)
{
    return fill(__func__, to, 0, value, sizeof(value), count, 1, NULL);
}

DLS_EXPORT CUresult
cuMemsetD32(CUdeviceptr to, unsigned int value, size_t count)
{
    return fill(__func__, to, 0, value, sizeof(value), count, 1, NULL);
}

DLS_EXPORT CUresult
cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    return fill(__func__, to, 0, value, sizeof(value), count, 1, &stream);
}

DLS_EXPORT CUresult
cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream)
{
    return fill(__func__, to, 0, value, sizeof(value), count, 1, &stream);
}

DLS_EXPORT CUresult
cuMemsetD32Async(CUdeviceptr to, unsigned int value, size_t count, CUstream stream)
{
    return fill(__func__, to, 0, value, sizeof(value), count, 1, &stream);
}

DLS_EXPORT CUresult
cuMemsetD2D8(CUdeviceptr to, size_t pitch, unsigned char value, size_t count, size_t rows)
{
    return fill(__func__, to, pitch, value, sizeof(value), count, rows, NULL);
}

DLS_EXPORT CUresult
cuMemsetD2D16(CUdeviceptr to, size_t pitch, unsigned short value, size_t count, size_t rows)
{
    return fill(__func__, to, pitch, value, sizeof(value), count, rows, NULL);
}

DLS_EXPORT CUresult
cuMemsetD2D32(CUdeviceptr to, size_t pitch, unsigned int value, size_t count, size_t rows)
{
    return fill(__func__, to, pitch, value, sizeof(value), count, rows, NULL);
}

DLS_EXPORT CUresult
cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t count, size_t rows,
                  CUstream stream)
{
    return fill(__func__, to, pitch, value, sizeof(value), count, rows, &stream);
}

DLS_EXPORT CUresult
cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t count, size_t rows,
                   CUstream stream)
{
    return fill(__func__, to, pitch, value, sizeof(value), count, rows, &stream);
}

DLS_EXPORT CUresult
cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned int value, size_t count, size_t rows,
                   CUstream stream)
{
    return fill(__func__, to, pitch, value, sizeof(value), count, rows, &stream);
}
