// A kernel that NVRTC compiles as the program runs, and that the driver's calls load and launch.
#include <cuda.h>
#include <nvrtc.h>
#include <vector>

#include "check.h"

int
main()
{
    const char *source = "extern \"C\" __global__ void square(int *to) { *to *= *to; }";
    const char *flag = "-arch=compute_87";
    int *value = managed_zeros<int>(1);
    void *arguments[] = {&value};
    nvrtcProgram program;
    CUmodule module;
    CUfunction square;
    size_t size;

    CHECK(nvrtcCreateProgram(&program, source, "square.cu", 0, nullptr, nullptr) == 0);
    CHECK(nvrtcCompileProgram(program, 1, &flag) == 0);
    CHECK(nvrtcGetPTXSize(program, &size) == 0);

    std::vector<char> ptx(size);

    CHECK(nvrtcGetPTX(program, ptx.data()) == 0);
    CHECK(cuModuleLoadData(&module, ptx.data()) == 0);
    CHECK(cuModuleGetFunction(&square, module, "square") == 0);
    *value = 7;
    CHECK(cuLaunchKernel(square, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr) == 0);
    finish();
    CHECK(*value == 49);
}
