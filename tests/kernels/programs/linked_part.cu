// The other half of linked.cu.
__device__ int scale = 10;

static __device__ __noinline__ int
adjust(int value)
{
    return value - 2;
}

__device__ int
scaled(int value)
{
    __shared__ int values[64];

    values[threadIdx.x] = value;
    __syncthreads();
    return adjust(values[63 - threadIdx.x]) * scale;
}
