/*
 * A device with a module and a buffer for each tensor, in either mode, on the vendor's API alone.
 * Every helper asserts that it succeeds.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <cuda_runtime_api.h>
#include <cudla.h>
#include <nvscibuf.h>
#include <nvscisync.h>

#define assert_ok(call) assert_int_equal((int)(call), 0)

#define RIG_MAX_TENSORS 8
#define RIG_MAX_OBJECTS 80

struct rig_buffer {
    uint64_t size;
    void *memory;       /* CUDA's pointer, or the CPU's */
    NvSciBufObj object; /* NULL in hybrid mode */
    uint64_t *address;  /* registered; set it to NULL if you unregister it yourself */
};

enum rig_sync_flags {
    RIG_CPU_SIGNALS = 0, /* and the DLA waits */
    RIG_DLA_SIGNALS = 1, /* and the CPU waits */
    RIG_DETERMINISTIC = 2,
    RIG_TIMESTAMPS = 4,
};

struct rig_sync {
    NvSciSyncObj object;
    uint64_t *address;    /* likewise */
    NvSciSyncFence fence; /* for the test's use; cleared for it */
};

/* It points into itself, so it must not move. Set `module` or `device` to NULL if you release it.
 */
struct rig {
    bool hybrid;
    cudlaDevHandle device;
    cudlaModule module;
    uint32_t input_count, output_count;
    cudlaModuleTensorDescriptor tensors[RIG_MAX_TENSORS]; /* inputs, then outputs */
    struct rig_buffer *input, *output;                    /* arrays */

    cudaStream_t stream; /* non-blocking; NULL in standalone mode */
    NvSciBufModule buf_module;
    NvSciSyncModule sync_module;
    NvSciSyncCpuWaitContext waiter;
    struct rig_sync *done; /* deterministic; `task` signals it in standalone mode */

    /* Ready to submit. Change it as you like. */
    cudlaTask task;
    uint64_t *inputs[RIG_MAX_TENSORS], *outputs[RIG_MAX_TENSORS];
    CudlaFence done_fence;
    cudlaSignalEvents signals;

    struct rig_buffer buffers[RIG_MAX_OBJECTS];
    struct rig_sync syncs[RIG_MAX_OBJECTS];
    size_t buffer_count, sync_count;
};

void rig_open(struct rig *rig, cudlaMode mode, uint64_t engine, const void *loadable, size_t size);
/* Releases everything in the right order, and ignores the statuses. */
void rig_close(struct rig *rig);

/* These belong to the rig. `flags` are those of registering or importing. */
struct rig_buffer *rig_add_buffer(struct rig *rig, uint64_t size, uint32_t flags);
struct rig_sync *rig_add_sync(struct rig *rig, unsigned flags);
/* These are the caller's, and are not imported. */
NvSciBufObj rig_new_buffer_object(NvSciBufModule module, uint64_t size);
NvSciSyncObj rig_new_sync_object(NvSciSyncModule module, unsigned flags);

/* Neither waits for the rig's tasks. */
void rig_write(const struct rig_buffer *buffer, const void *from, size_t size);
void rig_read(const struct rig_buffer *buffer, void *to, size_t size);
void rig_fill(const struct rig_buffer *buffer, uint8_t value);
bool rig_is_filled(const struct rig_buffer *buffer, uint8_t value);

cudlaStatus rig_submit(struct rig *rig, uint32_t flags);
/* Wait for, or look at, all that rig_submit() has queued. They return CUDA's or NvSci's status. */
int rig_wait(struct rig *rig);
int rig_poll(struct rig *rig);
