// A program as nvcc really compiles it. It prints what became of its variables and launches.
#include <cstdio>
#include <cstring>

__device__ int boxes[2] = {10, 20};
__constant__ int scale;
__managed__ int frames = 100;

__global__ void
fill_boxes(int index)
{
    boxes[index] += scale;
    frames++;
    printf("kernel\n");
}

static bool
has_interpreter()
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];
    bool found = false;

    while (!found && fgets(line, sizeof(line), maps))
        found = strstr(line, "libdlashim-kernels");
    fclose(maps);
    return found;
}

int
main(int argc, char **)
{
    int three = 3, result[2];

    if (cudaFree(nullptr) || has_interpreter() || cudaMemcpyToSymbol(scale, &three, sizeof(three)))
        return 1;
    for (int frame = 0; frame < 2; frame++)
        fill_boxes<<<1, 1>>>(argc); // An argument makes this overrun.
    printf("%s\n", cudaGetErrorName(cudaGetLastError()));

    cudaError_t status = cudaMemcpyFromSymbol(result, boxes, sizeof(result));

    if (status)
        printf("%s\n", cudaGetErrorName(status));
    else
        printf("%d %d %d\n", result[0], result[1], frames);
}
