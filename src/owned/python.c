/* SPDX-License-Identifier: MIT */
/*
 * What the Python package needs beyond the public API. No header declares these, since they go with
 * the package of the same release.
 *
 * Module.run must keep off the legacy default stream, where two engines would take turns and any
 * blocking stream could hold up a timeout. So a hybrid device gets one stream for its jobs, and
 * another for their copies, which must not queue behind a job that hangs.
 */
#include "object.h"

#include <dlashim/layout.h>

#include "layout/range.h"

cudlaStatus dlashim_private_job_stream(dlashim_device *device, void **stream);
cudlaStatus dlashim_private_buffer_new_apart(dlashim_device *device, size_t size,
                                             dlashim_buffer **buffer);
cudlaStatus dlashim_private_pack(const cudlaModuleTensorDescriptor *tensor, float scale,
                                 const float *dense, size_t count, void *buffer, size_t size);

/* Gives the device's stream in `*own`, which is made on first need. It is NULL in standalone mode.
 */
static cudlaStatus
own_stream(const char *call, dlashim_device *device, struct CUstream_st **own, void **stream)
{
    cudlaStatus status = dls_device_usable(device, call);

    if (status != cudlaSuccess)
        return status;
    dls_mutex_lock(&device->record->lock);
    if (device->record->hybrid && !*own)
        status = dls_stream_new(call, device->record->context, own);
    *stream = *own;
    dls_mutex_unlock(&device->record->lock);
    return status;
}

/* The stream is borrowed from the device. */
cudlaStatus
dlashim_private_job_stream(dlashim_device *device, void **stream)
{
    return own_stream("dlashim_task_submit", device, &device->job_stream, stream);
}

/*
 * dlashim_buffer_new(), for a buffer that is read and written on the device's own stream. The
 * package never shows it to the program.
 */
cudlaStatus
dlashim_private_buffer_new_apart(dlashim_device *device, size_t size, dlashim_buffer **buffer)
{
    void *stream;
    cudlaStatus status = own_stream("dlashim_buffer_new", device, &device->copy_stream, &stream);

    if (status == cudlaSuccess)
        status = dlashim_buffer_new(device, size, CUDLA_READ_WRITE_PERM, buffer);
    if (status != cudlaSuccess)
        return status;
    (*buffer)->shared->memory.stream = stream;
    if (dls_loaded_backend->hook)
        dls_loaded_backend->hook->hide((*buffer)->address);
    return cudlaSuccess;
}

/*
 * dlashim_layout_pack(), with a note if values are clipped. For a NaN in an integer tensor it gives
 * cudlaErrorDlaErrInvalidInput and no message, since Python raises an error of its own.
 */
cudlaStatus
dlashim_private_pack(const cudlaModuleTensorDescriptor *tensor, float scale, const float *dense,
                     size_t count, void *buffer, size_t size)
{
    struct dls_unfit unfit = dls_find_unfit(tensor->dataType, scale, dense, count);

    if (unfit.nans)
        return cudlaErrorDlaErrInvalidInput;
    if (unfit.clipped)
        dls_log(MSG_OUT_OF_RANGE, DLS_CLIPPED_FORMAT, unfit.clipped, count, tensor->name);
    return dlashim_layout_pack(tensor, scale, dense, count, buffer, size);
}
