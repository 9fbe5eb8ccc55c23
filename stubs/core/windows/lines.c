/* Windows has no libdw, so a place in the program is given as a module and an offset. */
#include "core/stack.h"

void
dlf_find_lines(const char *path, const uintptr_t *offsets, size_t count, dlf_line_fn visit,
               void *data)
{
    (void)path, (void)offsets, (void)count, (void)visit, (void)data;
}
