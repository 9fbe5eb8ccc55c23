/* A kernel whose machine code needs more registers than a block of 1,024 threads can have. */
#include <cstdio>

constexpr int COUNT = 96;

__global__ void
mix(float *values, int rounds)
{
    float kept[COUNT];

#pragma unroll
    for (int i = 0; i < COUNT; i++)
        kept[i] = values[i];
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            kept[i] *= kept[(i + 41) % COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        values[(threadIdx.x + 1) * COUNT + i] = kept[i];
}

int
main()
{
    cudaFuncAttributes attributes = {};
    float *values;

    cudaMalloc(&values, 1025 * COUNT * sizeof(float));
    cudaMemset(values, 0, COUNT * sizeof(float));
    cudaFuncGetAttributes(&attributes, mix);
    mix<<<1, attributes.maxThreadsPerBlock>>>(values, 1);
    printf("%d %d", attributes.numRegs, cudaGetLastError());
    mix<<<1, 1024>>>(values, 1);
    printf(" %d\n", cudaGetLastError());
    cudaFree(values);
}
