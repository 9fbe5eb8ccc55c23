// A kernel whose blocks wait for one another. An argument makes its launch an ordinary one.
#include <cooperative_groups.h>

#include "check.h"

__global__ void
meet()
{
    cooperative_groups::this_grid().sync();
}

int
main(int argc, char **)
{
    if (argc > 1)
        meet<<<2, 32>>>();
    else
        cudaLaunchCooperativeKernel((void *)meet, 2, 32, nullptr);
    printf("%s, ", cudaGetErrorName(cudaGetLastError()));
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
