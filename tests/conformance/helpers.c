#include "conformance.h"

#include <stdatomic.h>

#define MARK 0xa5

void
expect_at(int actual, int expected, const char *call, const char *file, int line)
{
    if (actual != expected) {
        print_error("DIFFERENCE: %.*s gave %d, not %d\n", (int)strcspn(call, "("), call, actual,
                    expected);
        _fail(file, line);
    }
}

void
cannot_tell(const char *reason)
{
    print_error("CANNOT TELL: %s\n", reason);
    skip();
}

cudlaMode
rig_mode(void)
{
    return rig.hybrid ? CUDLA_CUDA_DLA : CUDLA_STANDALONE;
}

cudlaDevHandle
new_device(void)
{
    cudlaDevHandle device;

    expect_ok(cudlaCreateDevice(0, &device, rig_mode()));
    return device;
}

void
prepare(struct rig *on, uint8_t seed)
{
    for (uint32_t i = 0; i < on->input_count; i++)
        rig_fill(&on->input[i], seed);
    for (uint32_t i = 0; i < on->output_count; i++)
        rig_fill(&on->output[i], MARK);
}

bool
outputs_are_untouched(const struct rig *on)
{
    for (uint32_t i = 0; i < on->output_count; i++)
        if (!rig_is_filled(&on->output[i], MARK))
            return false;
    return true;
}

uint64_t
digest_of_outputs(const struct rig *on)
{
    uint64_t digest = 0;

    for (const struct rig_buffer *output = on->output; output < on->output + on->output_count;
         output++) {
        uint8_t *bytes = test_malloc(output->size);

        rig_read(output, bytes, output->size);
        for (uint64_t at = 0; at < output->size; at++)
            digest = (digest ^ bytes[at]) * UINT64_C(0x100000001b3) + 1;
        test_free(bytes);
    }
    return digest;
}

void
finish(struct rig *on)
{
    expect_ok(rig_wait(on));
    expect_ok(cudlaGetLastError(on->device));
}

uint64_t
run_once(struct rig *on, uint8_t seed)
{
    prepare(on, seed);
    expect_ok(rig_submit(on, 0));
    finish(on);
    assert_false(outputs_are_untouched(on));
    return digest_of_outputs(on);
}

static atomic_bool gate_is_open;
static struct rig_sync *gate;

static void
stay_at_gate(void *data)
{
    (void)data;
    while (!atomic_load(&gate_is_open))
        continue;
}

void
close_gate(void)
{
    static CudlaFence fence;
    static cudlaWaitEvents waits;

    gate = NULL;
    if (rig.hybrid) {
        atomic_store(&gate_is_open, false);
        expect_ok(cudaLaunchHostFunc(rig.stream, stay_at_gate, NULL));
        return;
    }
    gate = rig_add_sync(&rig, RIG_CPU_SIGNALS);
    expect_ok(NvSciSyncObjGenerateFence(gate->object, &gate->fence));
    fence = (CudlaFence){&gate->fence, CUDLA_NVSCISYNC_FENCE};
    waits = (cudlaWaitEvents){&fence, 1};
    rig.task.waitEvents = &waits;
}

void
open_gate(void)
{
    atomic_store(&gate_is_open, true);
    if (gate)
        expect_ok(NvSciSyncObjSignal(gate->object));
    gate = NULL;
}
