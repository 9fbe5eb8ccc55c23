#include "kernel.h"

static __global__ void
add_to_each(unsigned char *bytes, size_t size, unsigned char amount)
{
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;

    if (i < size)
        bytes[i] += amount;
}

cudaError_t
add(void *bytes, size_t size, unsigned char amount, cudaStream_t stream)
{
    add_to_each<<<(size + 63) / 64, 64, 0, stream>>>((unsigned char *)bytes, size, amount);
    return cudaGetLastError();
}
