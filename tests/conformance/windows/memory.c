#include <windows.h>

#include "../conformance.h"

bool
can_read(const void *byte)
{
    uint8_t copy;

    return ReadProcessMemory(GetCurrentProcess(), byte, &copy, 1, NULL);
}
