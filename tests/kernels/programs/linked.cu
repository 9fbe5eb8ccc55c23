// With linked_part.cu and -rdc=true: functions and variables of another file, and private ones.
#include "check.h"

extern __device__ int scale;
extern __device__ int scaled(int value);

// The other file has one of the same name.
static __device__ __noinline__ int
adjust(int value)
{
    return value + 1;
}

__global__ void
run(int *results)
{
    results[threadIdx.x] = adjust(scaled(threadIdx.x)) + scale;
}

int
main()
{
    int *results = managed_zeros<int>(64);

    run<<<1, 64>>>(results);
    finish();
    for (int i = 0; i < 64; i++)
        CHECK(results[i] == (63 - i - 2) * 10 + 1 + 10);
    CHECK(cudaFree(results) == cudaSuccess);
}
