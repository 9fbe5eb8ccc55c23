/* For Callgrind: calls cudlaSubmitTask as often as the argument says. */
#include <stdlib.h>

#include <cudla.h>

static __attribute__((noinline)) int
measured_loop(long count)
{
    int status = 0;

    while (count-- > 0)
        status |= (int)cudlaSubmitTask(NULL, NULL, 0, NULL, 0);
    return status;
}

int
main(int argc, char **argv)
{
    /* The first call binds the name and loads the backend. */
    return argc != 2 || cudlaSubmitTask(NULL, NULL, 0, NULL, 0) ||
           measured_loop(strtol(argv[1], NULL, 10));
}
