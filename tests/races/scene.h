/*
 * What the tests of races build their programs from. Nothing here is released one by one: a test
 * ends with dlashim_fake_destroy_all(). Every helper asserts that it succeeds.
 */
#pragma once

#include "fixture.h"

#define PAGE ((size_t)4096)
#define TENSOR PAGE /* the size of the usual stand-in's input and output */

#define RACE_TEST(function)                                                                        \
    {#function "_eager", function, scene_setup_eager, scene_teardown, NULL},                       \
    {                                                                                              \
#function "_lazy", function, scene_setup_lazy, scene_teardown, NULL                        \
    }

int scene_setup_eager(void **state);
int scene_setup_lazy(void **state);
int scene_teardown(void **state);

struct engine {
    cudlaDevHandle device;
    cudlaModule module;
};

/* An NvSci buffer that the CPU, CUDA and the DLA can all use. */
struct shared_buffer {
    NvSciBufObj object;
    uint8_t *bytes;  /* the CPU's */
    uint8_t *mapped; /* CUDA's */
};

enum party {
    BY_CPU,
    BY_DLA,
    BY_CUDA
};

/* A sync object that one party signals, and all three may wait for. */
struct shared_sync {
    NvSciSyncObj object;
    cudaExternalSemaphore_t semaphore;
};

struct engine scene_engine(cudlaMode mode, uint64_t number);
struct engine scene_engine_for(cudlaMode mode, struct stand_in loadable);
cudaStream_t scene_stream(void);
cudaEvent_t scene_event(void);
/* These four give zeros. The last is one that the CPU must flush. */
uint8_t *scene_device_memory(size_t size);
uint8_t *scene_pinned_memory(size_t size);
struct shared_buffer scene_shared_buffer(size_t size);
struct shared_buffer scene_cached_buffer(size_t size);
struct shared_sync scene_shared_sync(enum party signaller);
NvSciSyncCpuWaitContext scene_waiter(void);

uint64_t *scene_register(struct engine engine, void *memory, size_t size);
uint64_t *scene_import(struct engine engine, struct shared_buffer buffer, size_t size);
uint64_t *scene_import_sync(struct engine engine, struct shared_sync sync);

/* Makes `later` wait for all that `first` has now. */
void scene_order(cudaStream_t first, cudaStream_t later);
/* Lets `count` tasks end since the last reset, as a sleep would: the program learns nothing. */
void scene_let_end(uint64_t count);

/* A task and all that it points to. It must not move once scene_task() has filled it in. */
struct scene_task {
    cudlaTask task;
    uint64_t *input, *output, *signalled;
    CudlaFence wait, signal;
    cudlaWaitEvents waits;
    cudlaSignalEvents signals;
};

cudlaTask *scene_task(struct scene_task *task, struct engine engine, uint64_t *input,
                      uint64_t *output);
void scene_task_waits(struct scene_task *task, NvSciSyncFence *fence);
void scene_task_signals(struct scene_task *task, uint64_t *sync, NvSciSyncFence *fence,
                        cudlaFenceType type);

/* Macros, so that a report names the test's own line. */
#define submit_hybrid(engine, input, output, stream)                                               \
    assert_ok(cudlaSubmitTask((engine).device,                                                     \
                              scene_task(&(struct scene_task){0}, engine, input, output), 1,       \
                              stream, 0))
#define submit_standalone(engine, prepared)                                                        \
    assert_ok(cudlaSubmitTask((engine).device, &(prepared).task, 1, NULL, 0))
#define copy_async(to, from, size, stream)                                                         \
    assert_ok(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream))
#define cpu_read(address) ((void)*(const volatile uint8_t *)(address))
#define cpu_write(address, value) ((void)(*(volatile uint8_t *)(address) = (value)))

/* Whether reports have source lines here, and not only modules and offsets. */
bool scene_has_lines(void);
