/* Uses NvSciBuf and nothing else, so that --as-needed drops every other library. */
#include <stdio.h>

#include <nvscibuf.h>

int
main(void)
{
    NvSciBufModule module;

    printf("status %d\n", (int)NvSciBufModuleOpen(&module));
    NvSciBufModuleClose(module);
    return 0;
}
