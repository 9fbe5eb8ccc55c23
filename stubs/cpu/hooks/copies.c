/* Clang 16 and later call these in place of the C library's functions, which the fakes wrap. */
#include "hooks.h"

#include <string.h>

HOOK(void *, __tsan_memcpy, (void *to, const void *from, size_t size))
{
    return memcpy(to, from, size);
}

HOOK(void *, __tsan_memmove, (void *to, const void *from, size_t size))
{
    return memmove(to, from, size);
}

HOOK(void *, __tsan_memset, (void *to, int value, size_t size))
{
    return memset(to, value, size);
}
