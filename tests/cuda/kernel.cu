#include <cstdio>

__global__ void
fill_boxes(int *boxes)
{
    *boxes = 1;
}

int
main()
{
    int *boxes, result = -1;

    if (cudaMalloc(&boxes, sizeof(*boxes)) || cudaMemset(boxes, 0, sizeof(*boxes)))
        return 1;
    for (int frame = 0; frame < 2; frame++)
        fill_boxes<<<1, 1>>>(boxes);

    cudaError_t launch = cudaGetLastError();

    if (cudaMemcpy(&result, boxes, sizeof(result), cudaMemcpyDeviceToHost) || cudaFree(boxes))
        return 1;
    std::printf("%s %d\n", cudaGetErrorName(launch), result);
}
