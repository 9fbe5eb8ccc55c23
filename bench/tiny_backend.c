/* The least backend, so that what is measured is the way to it. */
#include <cudla.h>

cudlaStatus
cudlaGetVersion(uint64_t *version)
{
    *version = 1;
    return cudlaSuccess;
}

cudlaStatus
cudlaSubmitTask(cudlaDevHandle device, const cudlaTask *tasks, uint32_t count, void *stream,
                uint32_t flags)
{
    (void)device, (void)tasks, (void)count, (void)stream, (void)flags;
    return cudlaSuccess;
}
