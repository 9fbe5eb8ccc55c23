// printf and assert. It prints printing.txt, and its last kernel fails an assertion on purpose.
#include <assert.h>

#include "check.h"

__global__ void
print(int *counts)
{
    counts[0] = printf("%d %5u|%-5x|%+lld %c%%\n", -1, 2u, 255, 1LL << 40, 'z');
    counts[1] = printf("%.3f %e %8s|%.2s|%hd\n", 1.5f, 1e-3, "text", "cut", (short)-7);
    counts[2] = printf("no arguments\n");
}

__global__ void
insist(int limit)
{
    assert((int)threadIdx.x < limit);
}

int
main()
{
    int *counts = managed_zeros<int>(3);

    print<<<1, 1>>>(counts);
    insist<<<1, 40>>>(40);
    finish();
    CHECK(counts[0] == 5 && counts[1] == 5 && counts[2] == 0);

    insist<<<1, 40>>>(39);
    CHECK(cudaDeviceSynchronize() == cudaErrorAssert);
}
