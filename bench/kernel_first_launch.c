/*
 * Opens a module of 1,000 kernels, which is about 19 MB of PTX, and launches the last of them.
 * That includes loading the interpreter. Its baseline is the 0.2 s that this may take.
 */
#include <time.h>

#include <cuda.h>

#include "figure.h"

enum {
    KERNEL_COUNT = 1000,
    STEPS = 620,
    TEXT_MAX = 32 << 20
};

static void
write_module(char *at)
{
    at += sprintf(at, ".version 8.0\n.target sm_87\n.address_size 64\n");
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        at += sprintf(at,
                      ".visible .entry kernel_%d(\n\t.param .u64 out\n)\n{\n"
                      "\t.reg .b32 \t%%r<%d>;\n\t.reg .b64 \t%%rd1;\n\tmov.u32 \t%%r0, %%tid.x;\n",
                      kernel, STEPS + 1);
        for (int step = 0; step < STEPS; step++)
            at += sprintf(at, "\tadd.s32 \t%%r%d, %%r%d, %d;\n", step + 1, step, 10000 + kernel);
        at += sprintf(at, "\tld.param.u64 \t%%rd1, [out];\n\tst.global.u32 \t[%%rd1], %%r%d;\n}\n",
                      STEPS);
    }
}

/* In milliseconds of CPU time. */
static double
load_and_launch(const char *text, CUdeviceptr out)
{
    clock_t start = clock();
    void *arguments[] = {&out};
    CUmodule module;
    CUfunction kernel;
    int result = 0;

    REQUIRE(cuModuleLoadData(&module, text));
    REQUIRE(cuModuleGetFunction(&kernel, module, "kernel_999"));
    REQUIRE(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    REQUIRE(cuMemcpyDtoH(&result, out, sizeof(result)));
    REQUIRE(result != STEPS * 10999);
    return 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC;
}

int
main(void)
{
    static char text[TEXT_MAX];
    CUcontext context;
    CUdeviceptr out;

    write_module(text);
    REQUIRE(cuInit(0));
    REQUIRE(cuDevicePrimaryCtxRetain(&context, 0));
    REQUIRE(cuCtxSetCurrent(context));
    REQUIRE(cuMemAlloc(&out, sizeof(int)));
    printf("first launch from a module of 1,000 kernels\t%.1f\t200\tms\t1\n",
           load_and_launch(text, out));
    return 0;
}
