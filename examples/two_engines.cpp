/*
 * Two networks in a row, one on each DLA. The second reads the first's output in place, and starts
 * when the first has ended, with no wait on the CPU between them. The handles release everything.
 */
#include <cstring>
#include <vector>

#include <dlashim/task.hpp>

#include "example.h"

namespace
{

constexpr int FRAMES = 3;

/* One network on one engine, with a buffer for its output. */
struct Stage {
    dlashim::Device device;
    dlashim::Module network;
    dlashim::Task task;
    dlashim::Buffer output;

    Stage(uint64_t engine, uint32_t mode, const char *loadable)
    {
        CHECK(dlashim_device_new(engine, mode, device.out()));
        CHECK(dlashim_module_load_file(device.get(), loadable, network.out()));
        CHECK(dlashim_task_new(network.get(), task.out()));
        CHECK(dlashim_buffer_new(device.get(), size_of(DLASHIM_OUTPUT), 0, output.out()));
        CHECK(dlashim_task_set_output(task.get(), 0, output.get()));
    }

    size_t size_of(dlashim_tensor_kind kind) const
    {
        return dlashim_module_tensor(network.get(), kind, 0)->size;
    }
};

} // namespace

int
main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: %s hybrid|standalone FIRST_LOADABLE SECOND_LOADABLE\n", argv[0]);
        return 2;
    }

    uint32_t mode = strcmp(argv[1], "hybrid") == 0 ? CUDLA_CUDA_DLA : CUDLA_STANDALONE;
    Stage first(0, mode, argv[2]);
    Stage second(1, mode, argv[3]);
    std::vector<uint8_t> image(first.size_of(DLASHIM_INPUT));
    std::vector<uint8_t> result(second.size_of(DLASHIM_OUTPUT));
    dlashim::Buffer input;
    dlashim::Buffer between;

    CHECK(dlashim_buffer_new(first.device.get(), image.size(), 0, input.out()));
    CHECK(dlashim_task_set_input(first.task.get(), 0, input.get()));
    CHECK(dlashim_buffer_share(first.output.get(), second.device.get(), 0, between.out()));
    CHECK(dlashim_task_set_input(second.task.get(), 0, between.get()));

    for (int frame = 0; frame < FRAMES; frame++) {
        dlashim::Job first_job;
        dlashim::Job second_job;

        capture(image.data(), image.size(), frame);
        CHECK(dlashim_buffer_write(input.get(), image.data(), image.size()));
        CHECK(dlashim_task_submit(first.task.get(), nullptr, 0, first_job.out()));

        dlashim_job *after[] = {first_job.get()};

        CHECK(dlashim_task_submit_after(second.task.get(), nullptr, 0, after, 1, second_job.out()));
        CHECK(dlashim_job_wait(second_job.get(), DLASHIM_FOREVER));
        /* The second runs even if the first has failed, and each device has its own status. */
        CHECK(dlashim_job_poll(first_job.get()));
        CHECK(dlashim_buffer_read(second.output.get(), result.data(), result.size()));
        show(result.data(), result.size(), frame);
    }
    return 0;
}
