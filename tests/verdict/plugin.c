/* A plug-in that carries the static shim, and wants to hear nothing from it. */
#include <stddef.h>

#include <dlashim/dlashim.h>

cudlaDevHandle plugin_open_device(void);

static void
swallow(void *data, dlashim_log_level level, const char *id, const char *text)
{
    (void)data, (void)level, (void)id, (void)text;
}

cudlaDevHandle
plugin_open_device(void)
{
    cudlaDevHandle device = NULL;

    dlashim_set_check_mode(DLASHIM_CHECK_OFF);
    dlashim_set_log_callback(swallow, NULL);
    cudlaCreateDevice(0, &device, CUDLA_STANDALONE);
    return device;
}
