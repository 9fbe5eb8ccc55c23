#include <unistd.h>

#include "../conformance.h"

/* A system call fails where the program's own read would fault. */
bool
can_read(const void *byte)
{
    int ends[2];

    expect_ok(pipe(ends));

    bool is_read = write(ends[1], byte, 1) == 1;

    close(ends[0]);
    close(ends[1]);
    return is_read;
}
