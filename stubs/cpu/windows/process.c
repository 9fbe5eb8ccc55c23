#include "cpu/seam.h"

#include <windows.h>

/* Windows ends a process without asking it, so only an ordinary exit has a last look. */
void
dlf_endings_catch(void (*last_words)(void))
{
    (void)last_words;
}

static uint64_t
nanoseconds_of(FILETIME time)
{
    return ((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * 100;
}

uint64_t
dlf_process_time(void)
{
    FILETIME creation, end, kernel, user;

    if (!GetProcessTimes(GetCurrentProcess(), &creation, &end, &kernel, &user))
        return 0;
    return nanoseconds_of(kernel) + nanoseconds_of(user);
}
