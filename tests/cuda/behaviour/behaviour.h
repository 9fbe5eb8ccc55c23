/*
 * Tests of how CUDA behaves. They use CUDA's public API alone, and no test library, so that the
 * same program runs on the fake and, in the gpu suite, on a real driver.
 *
 * Every expected value says where it comes from. MEASURED is what a real driver gave: a Hopper GPU,
 * with driver 580 and CUDA 13.0. READ is from NVIDIA's documents or reports from an Orin, or is the
 * fake's own choice, and a real GPU is not held to it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <cuda.h>
#include <cuda_runtime_api.h>

#define MEASURED(value, expected) compare((long long)(value), expected, #value, __FILE__, __LINE__)
/* On a real driver, `value` is not evaluated. */
#define READ(value, expected) (on_fake() ? MEASURED(value, expected) : (void)0)
/* For the steps that set a case up. */
#define OK(call) MEASURED(call, 0)

/* With work pending on `stream`, `call` succeeds, and returns only after that work, or before it.
 */
#define MEASURED_WAITS(stream, call) (stall_briefly(stream), OK(call), MEASURED(end_stall(), true))
#define MEASURED_RETURNS(stream, call) (stall(stream), OK(call), MEASURED(end_stall(), false))

struct test_case {
    const char *name;
    void (*run)(void);
};
/* clang-format off */
#define CASE(function) {#function, function}
/* clang-format on */

/* Each ends with a NULL name. A case has a new thread, with no context, and a device just reset. */
extern const struct test_case context_cases[], memory_cases[], order_cases[], per_thread_cases[],
    graph_cases[], kernel_cases[];

void compare(long long value, long long expected, const char *text, const char *file, int line);
bool on_fake(void);
/* Returns when `function` has. */
void on_another_thread(void (*function)(void));

/* Queues a host function that lasts until end_stall(), or else for a moment. */
void stall(cudaStream_t stream);
void stall_briefly(cudaStream_t stream);
/* Waits for the device, and returns whether the stall had ended before this was called. */
bool end_stall(void);

/* These last until the case ends. Memory has SIZE bytes, and the host's is zeroed. */
#define SIZE 4096
cudaStream_t new_stream(void); /* it does not block */
cudaStream_t new_blocking_stream(void);
cudaEvent_t new_event(void);
uint8_t *new_device_memory(void);
uint8_t *new_pinned_memory(void);
uint8_t *new_managed_memory(void);
uint8_t *new_pageable_memory(void);

/* Waits for the device first. */
uint8_t byte_at(const void *memory);
CUcontext current_context(void);
