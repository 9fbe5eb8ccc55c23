/*
 * A DLL that loads the shim and the fakes itself, so that Windows tells it of the process's end
 * after them. It then calls them again, and they must not touch the memory that they have freed.
 */
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#include <dlashim/dlashim.h>
#include <dlashim/fake.h>

#define BLOCKS 8192
#define FILLING 0x5a

static size_t
size_of(size_t block)
{
    return (BLOCKS - block) / 32 * 16 + 8;
}

static __typeof__(cudlaDestroyDevice) *destroy_device;
static __typeof__(dlashim_fake_live) *live;

static uintptr_t
find(const char *library, const char *name)
{
    return (uintptr_t)GetProcAddress(LoadLibraryA(library), name);
}

static BOOL
calls_work(void)
{
    return destroy_device(NULL) != cudlaSuccess && live(DLASHIM_FAKE_DEVICE) == 0;
}

static __attribute__((destructor)) void
call_late(void)
{
    static unsigned char *blocks[BLOCKS];

    for (size_t i = 0; i < BLOCKS; i++) {
        blocks[i] = malloc(size_of(i));
        if (!blocks[i])
            return;
        memset(blocks[i], FILLING, size_of(i));
    }

    BOOL is_sound = calls_work();

    for (size_t i = 0; i < BLOCKS; i++)
        for (size_t at = 0; at < size_of(i); at++)
            is_sound &= blocks[i][at] == FILLING;
    TerminateProcess(GetCurrentProcess(), is_sound ? 0 : 1);
}

__declspec(dllexport) int call_early(void);

/* A crash in the destructor would not change the status, so only the destructor can make it 0. */
int
call_early(void)
{
    destroy_device = (__typeof__(destroy_device))find("dlashim.dll", "cudlaDestroyDevice");
    live = (__typeof__(live))find("dlashim-fake.dll", "dlashim_fake_live");
    if (!destroy_device || !live || !calls_work())
        TerminateProcess(GetCurrentProcess(), 1);
    return 2;
}
