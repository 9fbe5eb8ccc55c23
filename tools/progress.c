#include "progress.h"

#include <inttypes.h>

#include "system.h"

#define SECOND UINT64_C(1000000000)

struct progress
progress_begin(void)
{
    return (struct progress){.is_terminal = system_is_terminal(stderr), .shown = dls_now()};
}

void
progress_show(struct progress *progress, uint64_t done, uint64_t total, const char *unit)
{
    if (dls_now() - progress->shown < (progress->is_terminal ? SECOND / 10 : SECOND))
        return;
    progress->width = fprintf(stderr, "%" PRIu64 " of %" PRIu64 " %s%c", done, total, unit,
                              progress->is_terminal ? '\r' : '\n');
    progress->shown = dls_now();
}

void
progress_clear(struct progress *progress)
{
    if (progress->is_terminal && progress->width > 0)
        fprintf(stderr, "%*s\r", progress->width, "");
    progress->width = 0;
}
