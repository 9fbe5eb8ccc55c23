/* Who may touch managed memory, and when, on a GPU that has no concurrent access to it. */
#include "kernel.h"

#define launch_on(memory, stream)                                                                  \
    assert_ok(dlashim_test_launch((struct kernel_access){memory, 1, false, false}, stream))
#define attach(stream, memory, flag) assert_ok(cudaStreamAttachMemAsync(stream, memory, 0, flag))

static uint8_t *
managed(unsigned flag)
{
    void *memory;

    assert_ok(cudaMallocManaged(&memory, PAGE, flag));
    return memory;
}

TEST(any_kernel_holds_global_memory_until_the_program_knows_of_its_end)
{
    uint8_t *memory = managed(cudaMemAttachGlobal), *device = scene_device_memory(PAGE);
    cudaStream_t first = scene_stream(), second = scene_stream();

    launch_on(device, first);
    launch_on(device, second);
    kernel_observe_stream(first, kernel_stream_place(first));
    assert_ok(cudaStreamSynchronize(second));
    cpu_read(memory + 100);
    assert_message("managed-access", "segmentation fault");
    assert_ok(cudaStreamSynchronize(first));
    cpu_write(memory, 1);
}

TEST(copies_tasks_and_earlier_kernels_hold_nothing)
{
    struct engine engine = scene_engine(CUDLA_CUDA_DLA, 0);
    uint8_t *device = scene_device_memory(TENSOR);
    uint64_t *tensor = scene_register(engine, device, TENSOR);
    cudaStream_t stream = scene_stream();

    launch_on(device, stream);

    uint8_t *memory = managed(cudaMemAttachGlobal);

    assert_ok(cudaMemsetAsync(device, 1, TENSOR, stream));
    submit_hybrid(engine, tensor, tensor, stream);
    cpu_write(memory, 1);
    assert_ok(cudaStreamSynchronize(stream));
}

TEST(memory_of_the_host_is_the_cpus_alone)
{
    uint8_t *memory = managed(cudaMemAttachHost);
    cudaStream_t stream = scene_stream();

    launch_on(scene_device_memory(PAGE), stream);
    cpu_write(memory, 1);
    assert_ok(cudaMemsetAsync(memory, 1, PAGE, stream));
    assert_ok(cudaStreamSynchronize(stream));
    assert_no_message();
    launch_on(memory, stream);
    assert_ok(cudaStreamSynchronize(stream));
    assert_message("managed-access", "attached to the host");
}

TEST(memory_of_one_stream_minds_only_that_stream)
{
    uint8_t *memory = managed(cudaMemAttachGlobal), *device = scene_device_memory(PAGE);
    cudaStream_t own = scene_stream(), other = scene_stream();

    launch_on(device, other);
    attach(own, memory, cudaMemAttachSingle);
    launch_on(memory, own);
    assert_ok(cudaStreamSynchronize(own));
    cpu_write(memory, 1);
    assert_no_message();
    launch_on(device, own);
    cpu_write(memory, 2);
    assert_message("managed-access", "segmentation fault");
    launch_on(memory, other);
    assert_ok(cudaDeviceSynchronize());
    assert_message("managed-access", "attached to stream");
}

TEST(an_attachment_takes_effect_in_its_streams_order)
{
    uint8_t *memory = managed(cudaMemAttachHost);
    cudaStream_t stream = scene_stream();

    for (int frame = 0; frame < 3; frame++) {
        cpu_write(memory, 1);
        attach(stream, memory, cudaMemAttachGlobal);
        launch_on(memory, stream);
        attach(stream, memory, cudaMemAttachHost);
        if (frame < 2)
            assert_ok(cudaStreamSynchronize(stream));
    }
    assert_no_message();
    cpu_read(memory + PAGE - 1);
    assert_ok(cudaStreamSynchronize(stream));
    assert_message("managed-access", "segmentation fault");
}

TEST(destroying_the_stream_brings_the_usual_attachment_back)
{
    uint8_t *memory = managed(cudaMemAttachGlobal);
    cudaStream_t gone = scene_stream(), other = scene_stream();

    attach(gone, memory, cudaMemAttachSingle);
    assert_ok(cudaStreamDestroy(gone));
    launch_on(memory, other);
    assert_ok(cudaStreamSynchronize(other));
}

static void
write_first_byte(void *memory)
{
    cpu_write(memory, 1);
}

TEST(a_host_function_may_touch_it_unless_another_stream_is_active)
{
    uint8_t *memory = managed(cudaMemAttachGlobal), *device = scene_device_memory(PAGE);
    cudaStream_t stream = scene_stream();

    launch_on(memory, stream);
    assert_ok(cudaLaunchHostFunc(stream, write_first_byte, memory));
    launch_on(memory, stream);
    assert_ok(cudaStreamSynchronize(stream));
    assert_no_message();
    launch_on(device, scene_stream());
    assert_ok(cudaLaunchHostFunc(stream, write_first_byte, memory));
    assert_ok(cudaStreamSynchronize(stream));
    assert_message("managed-access", "segmentation fault");
}

/* Uploads `size` pageable bytes behind a kernel, and has another stream read them at once. */
static void
upload_and_read(size_t size)
{
    static const uint8_t pageable[(64 << 10) + 1];
    uint8_t *memory = managed(cudaMemAttachGlobal), *device = scene_device_memory(size);

    launch_on(scene_device_memory(PAGE), NULL);
    assert_ok(cudaMemcpy(device, pageable, size, cudaMemcpyHostToDevice));
    cpu_write(memory, 1);
    assert_no_message();
    launch_on(device, scene_stream());
    assert_ok(cudaDeviceSynchronize());
}

TEST(an_upload_above_64_kib_teaches_only_what_came_before_it)
{
    upload_and_read(64 << 10);
    assert_no_message();
    upload_and_read((64 << 10) + 1);
    assert_message("race", "a copy on the default stream");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        RACE_TEST(any_kernel_holds_global_memory_until_the_program_knows_of_its_end),
        RACE_TEST(copies_tasks_and_earlier_kernels_hold_nothing),
        RACE_TEST(memory_of_the_host_is_the_cpus_alone),
        RACE_TEST(memory_of_one_stream_minds_only_that_stream),
        RACE_TEST(an_attachment_takes_effect_in_its_streams_order),
        RACE_TEST(destroying_the_stream_brings_the_usual_attachment_back),
        RACE_TEST(a_host_function_may_touch_it_unless_another_stream_is_active),
        RACE_TEST(an_upload_above_64_kib_teaches_only_what_came_before_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
