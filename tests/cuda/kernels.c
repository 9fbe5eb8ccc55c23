/* Kernels as the checks see them: their races, their faults, and those that do not run. */
#include <cuda.h>

#include "../fakes/explained.h"
#include "base/platform.h"

static const char ptx[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".file 1 \"stages.cu\"\n"
    /* to[thread * step] = 7, in bytes. */
    ".visible .entry stripe(.param .u64 to, .param .u64 step) {\n"
    "    .reg .b64 %d<4>; .reg .b32 %r;\n"
    "    ld.param.u64 %d0, [to]; ld.param.u64 %d1, [step];\n"
    "    mov.u32 %r, %tid.x; cvt.u64.u32 %d2, %r; mad.lo.u64 %d3, %d2, %d1, %d0;\n"
    "    .loc 1 12 5\n"
    "    st.global.u8 [%d3], 7; ret;\n"
    "}\n"
    ".visible .entry count(.param .u64 to, .param .u64 unused) {\n"
    "    .reg .b64 %d; ld.param.u64 %d, [to]; red.global.add.u32 [%d], 1; ret;\n"
    "}\n"
    /* to[thread] = to[thread + step] + 1, in bytes. */
    ".visible .entry shift(.param .u64 to, .param .u64 step) {\n"
    "    .reg .b64 %d<4>; .reg .b32 %r;\n"
    "    ld.param.u64 %d0, [to]; ld.param.u64 %d1, [step]; mov.u32 %r, %tid.x;\n"
    "    cvt.u64.u32 %d2, %r; add.u64 %d0, %d0, %d2; add.u64 %d3, %d0, %d1;\n"
    "    .loc 1 20 5\n"
    "    ld.global.u8 %r, [%d3]; add.u32 %r, %r, 1; st.global.u8 [%d0], %r; ret;\n"
    "}\n"
    ".visible .entry tell(.param .u64 to, .param .u64 unused) {\n"
    "    .reg .b64 %d; ld.param.u64 %d, [to]; red.sys.add.u32 [%d], 1;\n"
    "    st.volatile.u32 [%d], 2; ret;\n"
    "}\n"
    ".visible .entry uneven(.param .u64 to, .param .u64 unused) {\n"
    "    .reg .pred %p; setp.eq.u32 %p, %tid.x, 0; @%p bar.sync 0; ret;\n"
    "}\n"
    ".visible .entry traps(.param .u64 to, .param .u64 unused) { trap; }\n"
    ".visible .entry samples(.param .u64 texture, .param .u64 unused) {\n"
    "    .reg .b64 %d; .reg .f32 %f<4>; ld.param.u64 %d, [texture];\n"
    "    tld4.r.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%d, {%f0, %f1}]; ret;\n"
    "}\n"
    ".visible .entry spins(.param .u64 to, .param .u64 unused) { again: bra again; }\n";

static struct rig rig;
static CUmodule module;
static cudaStream_t other;
static uint8_t *memory; /* 64 bytes of the device's */

static int
open_module(void **state)
{
    if (fixture_setup(state))
        return -1;
    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    assert_ok(cuModuleLoadData(&module, ptx));
    assert_ok(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    assert_ok(cudaMalloc((void **)&memory, 64));
    return 0;
}

/* A fault may have stuck, so the statuses tell nothing. The fixture sees what is left. */
static int
close_module(void **state)
{
    cudaDeviceSynchronize();
    cudaFree(memory);
    cudaStreamDestroy(other);
    cuModuleUnload(module);
    rig_close(&rig);
    return fixture_teardown(state);
}

static int
launch(const char *name, unsigned threads, void *to, uint64_t step, cudaStream_t stream)
{
    void *arguments[] = {&to, &step};
    CUfunction function;

    assert_ok(cuModuleGetFunction(&function, module, name));
    return cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, stream, arguments, NULL);
}

TEST(kernel_feeds_the_task_after_it_in_its_stream)
{
    uint8_t output[2];

    assert_ok(cudaMemsetAsync(rig.input->memory, 1, rig.input->size, rig.stream));
    assert_ok(launch("stripe", 32, rig.input->memory, 2, rig.stream));
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
    rig_read(rig.output, output, sizeof(output));
    assert_memory_equal(output, "\7\1", 2);
}

TEST(kernel_on_the_wrong_stream_races_with_the_task_whichever_comes_first)
{
    static const char *const modes[] = {"eager", "lazy"};

    rig_fill(rig.input, 0);
    for (int round = 0; round < 4; round++) {
        dlashim_fake_reset();
        assert_ok(dlashim_fake_set("complete", modes[round / 2]));
        if (round % 2)
            assert_ok(rig_submit(&rig, 0));
        assert_ok(launch("stripe", 32, rig.input->memory, 1, other));
        if (round % 2 == 0)
            assert_ok(rig_submit(&rig, 0));
        assert_ok(cudaDeviceSynchronize());

        const char *text = assert_message("race", "stripe");

        assert_non_null(strstr(text, "stages.cu:12"));
    }
}

TEST(interleaved_bytes_and_atomics_do_not_race_but_one_shared_byte_does)
{
    assert_ok(launch("stripe", 30, memory, 2, rig.stream));
    assert_ok(launch("stripe", 30, memory + 1, 2, other));
    assert_ok(launch("count", 30, memory + 60, 0, rig.stream));
    assert_ok(launch("count", 30, memory + 60, 0, other));
    assert_ok(cudaDeviceSynchronize());
    assert_no_message();
    assert_ok(launch("stripe", 30, memory, 2, rig.stream));
    assert_ok(launch("stripe", 2, memory + 1, 3, other));
    assert_ok(cudaDeviceSynchronize());
    assert_message("race", "stripe");
}

TEST(the_cpu_must_wait_for_a_counter_unless_it_is_written_for_the_system)
{
    volatile uint32_t *counter;

    assert_ok(cudaMallocHost((void **)&counter, sizeof(*counter)));
    *counter = 0;
    assert_ok(launch("tell", 1, (void *)counter, 0, other));
    assert_true(*counter <= 2);
    assert_ok(cudaStreamSynchronize(other));
    assert_no_message();
    assert_ok(launch("count", 1, (void *)counter, 0, other));
    assert_true(*counter >= 2);
    assert_ok(cudaStreamSynchronize(other));
    assert_message("race", "in count");
    assert_ok(cudaFreeHost((void *)counter));
}

TEST(a_stray_read_is_a_fault_that_names_the_way_round)
{
    assert_ok(launch("shift", 32, memory, 40, other));
    assert_int_equal(cudaStreamSynchronize(other), cudaErrorIllegalAddress);
    assert_message("out-of-bounds", "kernels=lenient");
}

TEST(a_lenient_kernel_reads_zeros_but_may_still_not_write_astray)
{
    uint8_t bytes[32];

    assert_ok(dlashim_fake_set("kernels", "lenient"));
    assert_ok(cudaMemsetAsync(memory, 4, 64, other));
    assert_ok(launch("shift", 32, memory, 40, other));
    assert_ok(cudaMemcpyAsync(bytes, memory, sizeof(bytes), cudaMemcpyDeviceToHost, other));
    assert_ok(cudaStreamSynchronize(other));
    assert_message(
        "out-of-bounds",
        "kernel shift was given zeros at stages.cu:20 in block (0,0,0), thread (24,0,0)");
    assert_memory_equal(bytes + 22, "\5\5\1\1", 4);

    assert_ok(launch("stripe", 32, memory, 3, other));
    assert_int_equal(cudaStreamSynchronize(other), cudaErrorIllegalAddress);
    assert_message("out-of-bounds", "illegal 1-byte write");
}

TEST(branches_of_a_graph_race_as_their_streams_would)
{
    cudaGraphExec_t executable;
    cudaEvent_t event;
    cudaGraph_t graph;

    assert_ok(cudaEventCreate(&event));
    assert_ok(cudaStreamBeginCapture(rig.stream, cudaStreamCaptureModeGlobal));
    assert_ok(cudaEventRecord(event, rig.stream) || cudaStreamWaitEvent(other, event, 0));
    assert_ok(launch("stripe", 1, memory, 1, other));
    assert_ok(cudaMemsetAsync(memory, 0, 64, rig.stream));
    assert_ok(cudaEventRecord(event, other) || cudaStreamWaitEvent(rig.stream, event, 0));
    assert_ok(cudaStreamEndCapture(rig.stream, &graph));
    assert_ok(cudaGraphInstantiate(&executable, graph, 0));
    assert_ok(cudaGraphLaunch(executable, rig.stream));
    assert_ok(cudaStreamSynchronize(rig.stream));
    assert_message("race", "stripe");
    assert_ok(cuModuleUnload(module));
    assert_refused(cudaGraphLaunch(executable, rig.stream), cudaErrorInvalidResourceHandle,
                   "dead-handle");
    assert_ok(cuModuleLoadData(&module, ptx));
    assert_ok(cudaGraphExecDestroy(executable) || cudaGraphDestroy(graph));
    assert_ok(cudaEventDestroy(event));
}

TEST(queued_kernel_keeps_memory_that_is_freed_behind_it)
{
    void *scratch;

    assert_ok(dlashim_fake_hold(ALL));
    assert_ok(rig_submit(&rig, 0));
    assert_ok(cudaMallocAsync(&scratch, 32, rig.stream));
    assert_ok(launch("stripe", 32, scratch, 1, rig.stream));
    assert_ok(cudaFreeAsync(scratch, rig.stream));
    assert_ok(dlashim_fake_release(ALL));
    assert_ok(rig_wait(&rig));
}

TEST(overrun_is_named_to_its_thread_and_sticks)
{
    assert_ok(launch("stripe", 65, memory, 1, other));
    assert_int_equal(cudaStreamSynchronize(other), cudaErrorIllegalAddress);

    const char *text = assert_message("out-of-bounds", "kernel stripe failed at stages.cu:12");

    assert_non_null(strstr(text, "thread (64,0,0)"));
    assert_non_null(strstr(text, "allocation of 64 bytes"));
    assert_int_equal(launch("stripe", 1, memory, 1, other), cudaErrorIllegalAddress);
}

TEST(a_use_after_free_is_not_blamed_on_a_neighbour)
{
    void *freed;

    assert_ok(cudaMalloc(&freed, 64));
    assert_ok(cudaFree(freed));
    assert_ok(launch("stripe", 1, freed, 1, other));
    assert_explained(cudaStreamSynchronize(other), cudaErrorIllegalAddress, "out-of-bounds",
                     "in no allocation since it was freed at ");
}

TEST(each_fault_has_its_status)
{
    uint8_t pageable;
    const struct {
        const char *kernel;
        void *pointer;
        int status;
        const char *id, *words;
    } faults[] = {
        {"stripe", &pageable, cudaErrorIllegalAddress, "out-of-bounds", "pinned or managed"},
        {"stripe", rig.input->address, cudaErrorIllegalAddress, "out-of-bounds", "that cuDLA did"},
        {"count", memory + 1, cudaErrorMisalignedAddress, "kernel", "misaligned"},
        {"traps", NULL, cudaErrorLaunchFailure, "kernel", "kernel traps failed"},
    };

    for (size_t i = 0; i < DLS_COUNT(faults); i++) {
        assert_ok(launch(faults[i].kernel, 1, faults[i].pointer, 0, other));
        assert_explained(cudaStreamSynchronize(other), faults[i].status, faults[i].id,
                         faults[i].words);
        dlashim_fake_reset();
    }
}

TEST(refusal_is_at_the_launch_and_does_not_stick)
{
    assert_explained(launch("samples", 1, NULL, 0, other), cudaErrorNotSupported, "kernel",
                     "kernel samples cannot run");
    assert_ok(launch("stripe", 1, memory, 1, other));
    assert_ok(dlashim_fake_set("kernels", "fail"));
    assert_explained(launch("stripe", 1, memory, 1, other), cudaErrorNotSupported, "kernel",
                     "kernels=fail");
    assert_ok(cudaStreamSynchronize(other));
}

TEST(skipped_kernel_causes_no_report)
{
    const struct rig_buffer *unwritten = rig_add_buffer(&rig, rig.input->size, 0);

    assert_ok(dlashim_fake_set("kernels", "skip"));
    assert_ok(launch("samples", 1, unwritten->memory, 0, rig.stream));
    assert_ok(launch("stripe", 1, NULL, 0, other));
    rig.inputs[0] = unwritten->address;
    assert_ok(rig_submit(&rig, 0));
    assert_ok(cudaDeviceSynchronize());
    assert_int_equal(dlashim_fake_messages("unwritten-input"), 0);
    assert_int_equal(dlashim_fake_messages("kernel"), 2);
}

TEST(machine_code_is_loaded_and_refused_by_name)
{
    static const char cubin[64] = "\177ELF";
    CUmodule with_ptx = module;

    assert_ok(cuModuleLoadData(&module, cubin));
    assert_explained(launch("decode", 1, NULL, 0, other), cudaErrorNotSupported, "kernel",
                     "kernel decode cannot run: it was built with machine code");
    assert_ok(cuModuleUnload(module));
    module = with_ptx;
}

TEST(destroying_everything_stops_a_kernel_and_unloads_its_module)
{
    assert_ok(cudaFree(NULL));
    assert_ok(cuModuleLoadData(&module, ptx));
    assert_ok(launch("spins", 1, NULL, 0, NULL));
    dls_sleep(5000000);
    dlashim_fake_destroy_all();
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT), 0);
    assert_ok(cudaDeviceSynchronize());
}

TEST(the_first_launches_of_a_shape_are_checked_and_then_every_power_of_two)
{
    /* Each counter is fresh, so a launch that is checked names it, unless an earlier one has. */
    for (int number = 4; number <= 9; number++) {
        void *counter;

        dlashim_fake_reset();
        assert_ok(cudaMalloc(&counter, 8));
        assert_ok(cudaMemsetAsync(memory, 0, 4, other));
        for (int earlier = 1; earlier < number; earlier++)
            assert_ok(launch("count", 1, memory, 0, other));
        assert_ok(launch("count", 1, counter, 0, other));
        assert_ok(cudaStreamSynchronize(other));
        if (number == 4 || number == 8)
            assert_message("unwritten-read", "in kernel count");
        assert_no_message();
        assert_ok(cudaFree(counter));
    }
}

TEST(a_huge_array_is_zeros_to_its_end)
{
    static const char text[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                               ".visible .global .b8 table[1073741824];\n";
    CUmodule huge;
    CUdeviceptr table;
    size_t size;
    uint8_t last = 1;

    assert_ok(cuModuleLoadData(&huge, text));
    assert_ok(cuModuleGetGlobal(&table, &size, huge, "table"));
    assert_ok(cuMemcpyDtoH(&last, table + size - 1, 1));
    assert_int_equal(last, 0);
    assert_ok(cuModuleUnload(huge));
}

TEST(all_launches_can_be_checked_or_none)
{
    assert_ok(dlashim_fake_set("kernel-checks", "off"));
    assert_ok(launch("count", 1, memory, 0, other));
    assert_ok(cudaStreamSynchronize(other));
    assert_no_message();
    assert_ok(dlashim_fake_set("kernel-checks", "all"));
    for (int i = 0; i < 4; i++)
        assert_ok(launch("count", 1, memory, 0, other));
    assert_ok(launch("count", 1, memory + 32, 0, other));
    assert_ok(launch("uneven", 64, NULL, 0, other));
    assert_ok(cudaStreamSynchronize(other));
    assert_message("unwritten-read", "changes it atomically");
    assert_int_equal(dlashim_fake_messages("barrier"), 1);
}

#define KERNEL_TEST(function) cmocka_unit_test_setup_teardown(function, open_module, close_module)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(kernel_feeds_the_task_after_it_in_its_stream),
        KERNEL_TEST(kernel_on_the_wrong_stream_races_with_the_task_whichever_comes_first),
        KERNEL_TEST(interleaved_bytes_and_atomics_do_not_race_but_one_shared_byte_does),
        KERNEL_TEST(the_cpu_must_wait_for_a_counter_unless_it_is_written_for_the_system),
        KERNEL_TEST(a_stray_read_is_a_fault_that_names_the_way_round),
        KERNEL_TEST(a_lenient_kernel_reads_zeros_but_may_still_not_write_astray),
        KERNEL_TEST(branches_of_a_graph_race_as_their_streams_would),
        KERNEL_TEST(queued_kernel_keeps_memory_that_is_freed_behind_it),
        KERNEL_TEST(overrun_is_named_to_its_thread_and_sticks),
        KERNEL_TEST(a_use_after_free_is_not_blamed_on_a_neighbour),
        KERNEL_TEST(the_first_launches_of_a_shape_are_checked_and_then_every_power_of_two),
        KERNEL_TEST(a_huge_array_is_zeros_to_its_end),
        KERNEL_TEST(all_launches_can_be_checked_or_none),
        KERNEL_TEST(each_fault_has_its_status),
        KERNEL_TEST(refusal_is_at_the_launch_and_does_not_stick),
        KERNEL_TEST(skipped_kernel_causes_no_report),
        KERNEL_TEST(machine_code_is_loaded_and_refused_by_name),
        FAKE_TEST(destroying_everything_stops_a_kernel_and_unloads_its_module),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
