/* Modules, launches, and what follows a kernel's fault. */
#include "behaviour.h"

#define HEADING ".version 7.0\n.target sm_70\n.address_size 64\n"

static const char ptx[] =
    HEADING ".visible .global .align 4 .u32 counter = 40;\n"
            ".visible .global .attribute(.managed) .align 4 .u32 common = 6;\n"
            /* *to = counter += amount, in each thread. */
            ".visible .entry count(.param .u8 amount, .param .u64 to) {\n"
            "    .reg .b32 %r<3>; .reg .b64 %address;\n"
            "    ld.param.u8 %r0, [amount]; ld.param.u64 %address, [to];\n"
            "    atom.global.add.u32 %r1, [counter], %r0; add.u32 %r2, %r1, %r0;\n"
            "    st.u32 [%address], %r2; ret;\n"
            "}\n"
            ".visible .entry narrow() .maxntid 64, 1, 1 {\n"
            "    .shared .align 4 .b8 tile[1024];\n"
            "    st.volatile.shared.u32 [tile], 0; ret;\n"
            "}\n";

static CUmodule module;

static CUfunction
load(const char *name)
{
    CUfunction function = NULL;

    OK(cudaFree(NULL));
    OK(cuModuleLoadData(&module, ptx));
    OK(cuModuleGetFunction(&function, module, name));
    return function;
}

static int
count(CUfunction function, uint8_t amount, void *to, CUstream stream)
{
    void *arguments[] = {&amount, &to};

    return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}

static int
attribute_of(CUfunction function, CUfunction_attribute attribute)
{
    int value = -9;

    OK(cuFuncGetAttribute(&value, attribute, function));
    return value;
}

static void
a_module_has_kernels_and_variables_by_name(void)
{
    CUfunction function = load("count"), again;
    uint8_t *result = new_device_memory();
    size_t size, offset;
    CUdeviceptr counter;
    const char *name;
    CUmodule other;

    OK(cuModuleGetFunction(&again, module, "count"));
    MEASURED(again == function, true);
    MEASURED(cuModuleGetFunction(&again, module, "absent"), CUDA_ERROR_NOT_FOUND);
    MEASURED(cuModuleGetGlobal(&counter, &size, module, "absent"), CUDA_ERROR_NOT_FOUND);
    OK(cuModuleGetGlobal(&counter, &size, module, "counter"));
    MEASURED(size, 4);
    MEASURED(byte_at((void *)(uintptr_t)counter), 40);
    OK(count(function, 2, result, NULL));
    MEASURED(byte_at(result), 42);
    MEASURED(cuMemFree(counter), CUDA_ERROR_INVALID_VALUE);
    OK(cuFuncGetName(&name, function));
    MEASURED(strcmp(name, "count"), 0);
    OK(cuFuncGetParamInfo(function, 1, &offset, &size));
    MEASURED(offset * 100 + size, 808);
    MEASURED(cuFuncGetParamInfo(function, 2, &offset, &size), CUDA_ERROR_INVALID_VALUE);
    OK(cuFuncGetModule(&other, function));
    MEASURED(other == module, true);
    MEASURED_WAITS(new_stream(), cuModuleUnload(module));
    MEASURED(cuModuleLoad(&other, "no such file"), CUDA_ERROR_FILE_NOT_FOUND);
    MEASURED(cuModuleLoadData(&other, "no code at all"), CUDA_ERROR_INVALID_IMAGE);
    MEASURED(cuModuleLoadData(&other, HEADING ".visible .entry torn( {"), CUDA_ERROR_INVALID_PTX);
}

static void
the_compilers_logs_are_filled_in(void)
{
    CUjit_option keys[] = {CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
                           CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    char info[512] = "stale";
    char errors[512] = "stale";
    void *values[] = {info, (void *)sizeof(info), errors, (void *)sizeof(errors)};

    OK(cudaFree(NULL));
    OK(cuModuleLoadDataEx(&module, ptx, 4, keys, values));
    MEASURED(strlen(errors), 0);
    MEASURED((unsigned)(uintptr_t)values[3], 0);
    MEASURED((unsigned)(uintptr_t)values[1], 0);
    OK(cuModuleUnload(module));
    values[1] = (void *)sizeof(info);
    values[3] = (void *)sizeof(errors);
    MEASURED(cuModuleLoadDataEx(&module, HEADING ".visible .entry torn( {", 4, keys, values),
             CUDA_ERROR_INVALID_PTX);
    MEASURED(strlen(errors) > 0, true);
    MEASURED((unsigned)(uintptr_t)values[3] == strlen(errors), true);
}

static void
a_library_outlasts_a_context(void)
{
    CUdeviceptr common;
    CUfunction function;
    CUlibrary library;
    CUkernel kernel;
    size_t size;

    OK(cuInit(0));
    OK(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "count"));
    for (int round = 0; round < 2; round++) {
        uint8_t *result = new_device_memory();

        OK(cuKernelGetFunction(&function, kernel));
        OK(count(function, 1, result, NULL));
        OK(count((CUfunction)kernel, 1, result, NULL));
        MEASURED(byte_at(result), 42);
        OK(cuLibraryGetManaged(&common, &size, library, "common"));
        MEASURED(byte_at((void *)(uintptr_t)common), 6);
        MEASURED(cuLibraryGetManaged(&common, &size, library, "counter"), CUDA_ERROR_NOT_FOUND);
        OK(cudaDeviceReset());
    }
    OK(cuLibraryUnload(library));
}

static void
arguments_are_copied_at_the_launch_or_the_capture(void)
{
    struct {
        uint8_t amount;
        void *to;
    } packed = {3, new_device_memory()};
    size_t size = sizeof(packed);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUfunction function = load("count");
    cudaStream_t stream = new_stream();
    cudaGraphExec_t executable;
    cudaGraph_t graph;

    OK(count(function, 0, packed.to, stream));
    stall(stream);
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, extra));
    packed.amount = 99;
    MEASURED(end_stall(), false);
    MEASURED(byte_at(packed.to), 43);
    MEASURED(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL),
             CUDA_ERROR_INVALID_VALUE);
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(count(function, 10, packed.to, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaGraphLaunch(executable, stream));
    MEASURED(byte_at(packed.to), 63);
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
}

static int
launch(CUfunction function, unsigned grid_y, unsigned block_x, unsigned block_z, unsigned shared)
{
    return cuLaunchKernel(function, 1, grid_y, 1, block_x, 1, block_z, shared, NULL, NULL, NULL);
}

static void
a_bad_shape_is_refused_and_does_not_stick(void)
{
    CUfunction function = load("narrow");

    MEASURED(launch(function, 0, 1, 1, 0), CUDA_ERROR_INVALID_VALUE);
    MEASURED(launch(function, 65536, 1, 1, 0), CUDA_ERROR_INVALID_VALUE);
    MEASURED(launch(function, 1, 1, 65, 0), CUDA_ERROR_INVALID_VALUE);
    MEASURED(launch(function, 1, 64, 32, 0), CUDA_ERROR_INVALID_VALUE);
    MEASURED(launch(function, 1, 65, 1, 0), CUDA_ERROR_INVALID_VALUE);
    OK(launch(function, 2, 64, 1, 48128));
    MEASURED(launch(function, 1, 1, 1, 48129), CUDA_ERROR_INVALID_VALUE);
    OK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 65536));
    OK(launch(function, 1, 1, 1, 65536));
    MEASURED(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20),
             CUDA_ERROR_INVALID_VALUE);
    OK(cudaDeviceSynchronize());
}

static void
a_kernel_has_attributes_and_an_occupancy(void)
{
    CUfunction function = load("narrow");
    int blocks, threads;

    MEASURED(attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), 64);
    MEASURED(attribute_of(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES), 1024);
    MEASURED(attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES), 48128);
    MEASURED(attribute_of(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT), -1);
    MEASURED(attribute_of(function, CU_FUNC_ATTRIBUTE_PTX_VERSION), 70);
    READ(attribute_of(function, CU_FUNC_ATTRIBUTE_BINARY_VERSION), 87);
    MEASURED(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS, 1), CUDA_ERROR_INVALID_VALUE);
    OK(cuFuncSetCacheConfig(function, CU_FUNC_CACHE_PREFER_SHARED));
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, 64, 0));
    READ(blocks, 16);
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, 64, 40000));
    READ(blocks, 3);
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, 64, 60000));
    MEASURED(blocks, 0);
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, 2048, 0));
    MEASURED(blocks, 0);
    MEASURED(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, 0, 0),
             CUDA_ERROR_INVALID_VALUE);
    OK(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, function, NULL, 0, 0));
    MEASURED(threads, 64);
    READ(blocks, 256);
}

static void
never_runs(void *ran)
{
    *(bool *)ran = true;
}

static void
a_fault_sticks_to_nearly_every_call(void)
{
    const int fault = cudaErrorIllegalAddress;
    uint8_t *device = new_device_memory();
    CUfunction function = load("count");
    cudaStream_t stream = new_stream(), made_stream;
    cudaEvent_t event = new_event(), made_event;
    CUdeviceptr base;
    bool ran = false;
    size_t size;
    int number;

    OK(count(function, 0, device, stream));
    stall_briefly(stream);
    OK(count(function, 0, NULL, stream));
    cudaLaunchHostFunc(stream, never_runs, &ran);
    MEASURED(cudaStreamSynchronize(stream), fault);
    MEASURED(ran, false);
    MEASURED(count(function, 0, device, stream), fault);
    MEASURED(cudaEventRecord(event, stream), fault);
    MEASURED(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), fault);
    MEASURED(cudaHostRegister(new_pageable_memory(), SIZE, 0), fault);
    MEASURED(cudaStreamCreate(&made_stream), fault);
    MEASURED(cudaEventCreate(&made_event), fault);
    MEASURED(cudaMemGetInfo(&size, &size), fault);
    MEASURED(cudaFree(NULL), fault);
    MEASURED(cuMemGetAddressRange(&base, &size, (uintptr_t)device), fault);
    MEASURED(cudaStreamDestroy(stream), fault);
    MEASURED(cudaEventDestroy(event), fault);
    OK(cudaGetDevice(&number));
    OK(cudaSetDevice(0));
    OK(cuPointerGetAttribute(&number, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)device));
    READ(cudaDeviceReset() || cudaFree(NULL), 0);
}

static void
ptx_that_a_driver_could_not_compile_is_not_loaded(void)
{
#define BODY(text) "\n.address_size 64\n.entry k() { " text " }\n"
    OK(cudaFree(NULL));
    MEASURED(cuModuleLoadData(&module, ".version 7.4\n.target sm_75" BODY("frobnicate;")),
             CUDA_ERROR_INVALID_PTX);
    MEASURED(cuModuleLoadData(&module, ".version 7.4\n.target sm_75" BODY("mov.u32 r, 1;")),
             CUDA_ERROR_INVALID_PTX);
    MEASURED(cuModuleLoadData(&module, ".version 8.7\n.target sm_120" BODY("ret;")),
             CUDA_ERROR_INVALID_PTX);
    MEASURED(cuModuleLoadData(&module, ".version 99.0\n.target sm_75" BODY("ret;")),
             CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
#undef BODY
}

static void
launches_that_do_not_fit_are_refused(void)
{
    CUfunction function = load("narrow"), counting;
    cudaStream_t stream = new_stream();
    uint64_t packed[3] = {0};
    size_t size = sizeof(packed);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    cudaGraph_t graph;

    OK(cuModuleGetFunction(&counting, module, "count"));
    MEASURED(cuLaunchKernel(counting, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra),
             CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    MEASURED(cuLaunchCooperativeKernel(function, 100000, 1, 1, 64, 1, 1, 0, NULL, NULL),
             CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    MEASURED(cuLaunchKernel(function, 1, 1, 1, 65, 1, 1, 0, stream, NULL, NULL),
             CUDA_ERROR_INVALID_VALUE);
    MEASURED(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
    OK(cuModuleUnload(module));
}

static void
a_stack_is_rounded_and_has_a_limit(void)
{
    size_t size = 0;

    OK(cudaDeviceSetLimit(cudaLimitStackSize, 4099));
    OK(cudaDeviceGetLimit(&size, cudaLimitStackSize));
    MEASURED(size, 4112);
    MEASURED(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 20), cudaErrorInvalidValue);
}

const struct test_case kernel_cases[] = {
    CASE(a_module_has_kernels_and_variables_by_name),
    CASE(the_compilers_logs_are_filled_in),
    CASE(a_library_outlasts_a_context),
    CASE(arguments_are_copied_at_the_launch_or_the_capture),
    CASE(a_bad_shape_is_refused_and_does_not_stick),
    CASE(a_kernel_has_attributes_and_an_occupancy),
    CASE(ptx_that_a_driver_could_not_compile_is_not_loaded),
    CASE(launches_that_do_not_fit_are_refused),
    CASE(a_stack_is_rounded_and_has_a_limit),
    /* On a GPU nothing works after this one. */
    CASE(a_fault_sticks_to_nearly_every_call),
    {0},
};
