/* The hooks before plain loads and stores. */
#include "hooks.h"

/* The address of a weak function is NULL in a process that lacks it. */
__attribute__((weak, visibility("default"))) const struct dlf_cpu_runtime *
dlashim_cpu_runtime_1(void);

static const unsigned char no_flag;

struct dlf_cpu_runtime dlashim_hooks_runtime = {.flags = &no_flag};

/* Each instrumented file calls this from a constructor. */
HOOK(void, __tsan_init, (void))
{
    if (!dlashim_cpu_runtime_1 || dlashim_hooks_runtime.mask)
        return;

    const struct dlf_cpu_runtime *runtime = dlashim_cpu_runtime_1();

    dlashim_hooks_runtime.read = runtime->read;
    dlashim_hooks_runtime.write = runtime->write;
    dlashim_hooks_runtime.read_range = runtime->read_range;
    dlashim_hooks_runtime.write_range = runtime->write_range;
    dlashim_hooks_runtime.flags = runtime->flags;
    dlashim_hooks_runtime.mask = runtime->mask;
}

#define ACCESS(prefix, size)                                                                       \
    HOOK(void, __tsan_##prefix##read##size, (void *address))                                       \
    {                                                                                              \
        see_read(address, size, CALLER);                                                           \
    }                                                                                              \
    HOOK(void, __tsan_##prefix##write##size, (void *address))                                      \
    {                                                                                              \
        see_write(address, size, CALLER);                                                          \
    }
#define ACCESSES(prefix)                                                                           \
    ACCESS(prefix, 1) ACCESS(prefix, 2) ACCESS(prefix, 4) ACCESS(prefix, 8) ACCESS(prefix, 16)

ACCESSES()
ACCESSES(unaligned_)

HOOK(void, __tsan_read_range, (void *address, size_t size))
{
    if (dlashim_hooks_runtime.mask)
        dlashim_hooks_runtime.read_range(address, size, CALLER);
}

HOOK(void, __tsan_write_range, (void *address, size_t size))
{
    if (dlashim_hooks_runtime.mask)
        dlashim_hooks_runtime.write_range(address, size, CALLER);
}

HOOK(void, __tsan_vptr_read, (void **address))
{
    see_read(address, sizeof(*address), CALLER);
}

HOOK(void, __tsan_vptr_update, (void **address, void *value))
{
    (void)value;
    see_write(address, sizeof(*address), CALLER);
}

/* The fakes find a stack by unwinding, so they need not be told of calls. */
HOOK(void, __tsan_func_entry, (void *caller))
{
    (void)caller;
}

HOOK(void, __tsan_func_exit, (void))
{
}
