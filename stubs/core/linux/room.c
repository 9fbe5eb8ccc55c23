#include "core/room.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define ROOM_NEEDED ((size_t)96 << 10)
#define ROOM_GIVEN ((size_t)1 << 20)

/* It lies at the top of the larger stack, since it is large itself. */
struct detour {
    _Alignas(64) ucontext_t away;
    ucontext_t back;
    void (*function)(void *data);
    void *data;
};

static _Thread_local struct detour *starting;

static uintptr_t
find_stack_end(void)
{
    pthread_attr_t attributes;
    void *end = NULL;
    size_t size;

    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &end, &size);
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)end;
}

/* On another stack, as of a coroutine or a detour, the difference is huge, and the call is direct.
 */
static bool
has_room(void)
{
    static _Thread_local bool is_known;
    static _Thread_local uintptr_t end;

    if (!is_known) {
        /* The main thread's stack grows, and asking for it reads a file. */
        end = gettid() == getpid() ? 0 : find_stack_end();
        is_known = true;
    }
    return (uintptr_t)__builtin_frame_address(0) - end >= ROOM_NEEDED;
}

static void
run_detour(void)
{
    starting->function(starting->data);
}

DLS_EXPORT void
dlf_call_with_room(void (*function)(void *data), void *data)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK;
    char *stack =
        has_room() ? MAP_FAILED : mmap(NULL, ROOM_GIVEN, PROT_READ | PROT_WRITE, flags, -1, 0);

    if (stack == MAP_FAILED) {
        function(data);
        return;
    }

    struct detour *detour = (struct detour *)(stack + ROOM_GIVEN) - 1;

    detour->function = function;
    detour->data = data;
    starting = detour;
    getcontext(&detour->away);
    detour->away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = ROOM_GIVEN - sizeof(*detour)};
    detour->away.uc_link = &detour->back;
    makecontext(&detour->away, run_detour, 0);
    swapcontext(&detour->back, &detour->away);
    munmap(stack, ROOM_GIVEN);
}
