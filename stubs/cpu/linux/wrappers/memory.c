/* memcpy() and its kin, and the functions that free or lock memory. */
#include "wrappers.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* With _FORTIFY_SOURCE, programs call a twin of each function, which also takes the target's size.
 */
#define COPY(name)                                                                                 \
    WRAPPER(void *, name, (void *to, const void *from, size_t size))                               \
    {                                                                                              \
        see_read(from, size, CALLER);                                                              \
        see_write(to, size, CALLER);                                                               \
        return NEXT(name)(to, from, size);                                                         \
    }                                                                                              \
    WRAPPER(void *, __##name##_chk, (void *to, const void *from, size_t size, size_t room))        \
    {                                                                                              \
        see_read(from, size, CALLER);                                                              \
        see_write(to, size, CALLER);                                                               \
        return NEXT(__##name##_chk)(to, from, size, room);                                         \
    }

COPY(memcpy)
COPY(memmove)
COPY(mempcpy)

WRAPPER(void *, memset, (void *to, int value, size_t size))
{
    see_write(to, size, CALLER);
    return NEXT(memset)(to, value, size);
}

WRAPPER(void *, __memset_chk, (void *to, int value, size_t size, size_t room))
{
    see_write(to, size, CALLER);
    return NEXT(__memset_chk)(to, value, size, room);
}

WRAPPER(void, bzero, (void *to, size_t size))
{
    see_write(to, size, CALLER);
    NEXT(bzero)(to, size);
}

#define COMPARE(name)                                                                              \
    WRAPPER(int, name, (const void *one, const void *other, size_t size))                          \
    {                                                                                              \
        see_read(one, size, CALLER);                                                               \
        see_read(other, size, CALLER);                                                             \
        return NEXT(name)(one, other, size);                                                       \
    }

COMPARE(memcmp)
COMPARE(bcmp)

WRAPPER(char *, strcpy, (char *to, const char *from))
{
    if (may_be_watched(to, 1) || may_be_watched(from, 1)) {
        size_t size = strlen(from) + 1;

        see_read(from, size, CALLER);
        see_write(to, size, CALLER);
    }
    return NEXT(strcpy)(to, from);
}

WRAPPER(char *, strncpy, (char *to, const char *from, size_t size))
{
    if (may_be_watched(from, 1))
        see_read(from, strnlen(from, size), CALLER);
    see_write(to, size, CALLER);
    return NEXT(strncpy)(to, from, size);
}

/* ---- Freeing registered memory. What work may still use is kept, or it would corrupt the heap.
 * ---- */

static bool
has_registered_memory(void)
{
    return atomic_load_explicit(&dlf_cpu_map.registered, memory_order_relaxed) > 0;
}

static bool
may_free(void *memory, size_t size, const void *caller)
{
    struct dlf_cpu_access access = access_of(memory, size, DLF_CPU_FREES, caller);

    return !may_be_watched(memory, size) || dlf_cpu_may_free(&access);
}

WRAPPER(void, free, (void *memory))
{
    static _Thread_local __attribute__((tls_model("initial-exec"))) volatile bool is_finding_next;

    /* dlsym() may free the text of an earlier error. That can only be left. */
    if (!memory || is_finding_next)
        return;
    if (!atomic_load_explicit(&next_free, memory_order_relaxed)) {
        is_finding_next = true;
        prepare_free();
        is_finding_next = false;
    }
    if (!has_registered_memory() || may_free(memory, malloc_usable_size(memory), CALLER))
        NEXT(free)(memory);
}

WRAPPER(void *, realloc, (void *memory, size_t size))
{
    if (!memory || !has_registered_memory())
        return NEXT(realloc)(memory, size);

    size_t old_size = malloc_usable_size(memory);

    if (may_free(memory, old_size, CALLER))
        return NEXT(realloc)(memory, size);

    void *moved = malloc(size);

    if (moved)
        NEXT(memcpy)(moved, memory, size < old_size ? size : old_size);
    return moved;
}

WRAPPER(int, munmap, (void *memory, size_t size))
{
    if (has_registered_memory() && !may_free(memory, size, CALLER))
        return 0;
    return NEXT(munmap)(memory, size);
}

/* ---- Locking memory ---- */

/* It reads and writes nothing, but fails on a closed page. */
WRAPPER(int, mlock, (const void *memory, size_t size))
{
    struct dlf_cpu_access access = access_of(memory, size, DLF_CPU_READS, CALLER);
    bool is_lent = may_be_watched(memory, size) && dlf_cpu_lend(&access, false);
    int result = NEXT(mlock)(memory, size);

    if (is_lent)
        dlf_cpu_take_back(&access);
    return result;
}

/* The fakes' arenas are mostly unused, and must not be filled in. Each page is locked at its first
 * use. */
WRAPPER(int, mlockall, (int flags))
{
    bool has_buffers = atomic_load_explicit(&dlf_cpu_map.generation, memory_order_relaxed) > 0;

    if (has_buffers && flags & MCL_CURRENT)
        flags |= MCL_ONFAULT;
    return NEXT(mlockall)(flags);
}
