/* A task on the owned API that is ready to submit, with buffers that count their releases. */
#pragma once

#include <stdatomic.h>

#include <dlashim/task.h>

#include "fixture.h"

#define SIZE 4096

struct scene {
    dlashim_device *device;
    dlashim_module *module;
    dlashim_buffer *input, *output;
    dlashim_task *task;
    cudaStream_t stream; /* NULL in standalone mode */
    NvSciSyncModule syncs;
    NvSciSyncCpuWaitContext waiter;
};

/* Of every buffer and sync object that these helpers make. */
extern atomic_int releases;

void scene_open(struct scene *scene, cudlaMode mode);
/* Drops what is not NULL. */
void scene_close(struct scene *scene);
/* After scene_close(), ends a device that is kept because CUDA has lost its job. */
void scene_clear_lost(void);
/* After a failed task, CUDA gives its sticky error here too. */
void scene_destroy_stream(cudaStream_t stream);

/* These return NULL or false if dlashim fails, and so suit any thread. */
dlashim_buffer *scene_buffer(dlashim_device *device, bool hybrid);
/* The caller's own reference to `object` is freed. */
dlashim_sync *scene_sync(dlashim_device *device, NvSciSyncObj object);
bool buffer_fill(dlashim_buffer *buffer, uint8_t value);
bool buffer_is_filled(dlashim_buffer *buffer, uint8_t value);
