/* Runs every case, or those that are named, and prints TAP. */
#include "behaviour.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/platform.h"

#define MILLISECOND UINT64_C(1000000)

static atomic_int failures;

void
compare(long long value, long long expected, const char *text, const char *file, int line)
{
    if (value == expected)
        return;
    printf("# %s:%d: %s is %lld, not %lld\n", file, line, text, value, expected);
    failures++;
}

bool
on_fake(void)
{
    char name[64] = "";

    cuInit(0);
    cuDeviceGetName(name, sizeof(name), 0);
    return strstr(name, "fake") != NULL;
}

struct errand {
    void (*function)(void);
    atomic_bool done;
};

static struct errand *_Atomic next_errand;

static void
run_errand(void)
{
    struct errand *errand = next_errand;

    errand->function();
    errand->done = true;
}

void
on_another_thread(void (*function)(void))
{
    struct errand errand = {.function = function};

    next_errand = &errand;
    errand.done = false;
    if (!dls_thread_start(run_errand))
        compare(0, 1, "starting a thread", __FILE__, __LINE__);
    else
        while (!errand.done)
            dls_sleep(MILLISECOND / 10);
}

static atomic_bool stall_may_end, stall_has_ended;
static _Atomic uint64_t stall_length;

static void
hold_stream(void *unused)
{
    uint64_t deadline = dls_now() + stall_length;

    (void)unused;
    while (!stall_may_end && dls_now() < deadline)
        dls_sleep(MILLISECOND / 10);
    stall_has_ended = true;
}

static void
stall_for(cudaStream_t stream, uint64_t length)
{
    stall_may_end = false;
    stall_has_ended = false;
    stall_length = length;
    OK(cudaLaunchHostFunc(stream, hold_stream, NULL));
}

/* A slow machine can make neither kind of stall fail a call that is right. */
void
stall(cudaStream_t stream)
{
    stall_for(stream, 5000 * MILLISECOND);
}

void
stall_briefly(cudaStream_t stream)
{
    stall_for(stream, 30 * MILLISECOND);
}

bool
end_stall(void)
{
    bool had_ended = stall_has_ended;

    stall_may_end = true;
    OK(cudaDeviceSynchronize());
    return had_ended;
}

cudaStream_t
new_stream(void)
{
    cudaStream_t stream = NULL;

    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

cudaStream_t
new_blocking_stream(void)
{
    cudaStream_t stream = NULL;

    OK(cudaStreamCreate(&stream));
    return stream;
}

cudaEvent_t
new_event(void)
{
    cudaEvent_t event = NULL;

    OK(cudaEventCreate(&event));
    return event;
}

uint8_t *
new_device_memory(void)
{
    void *memory = NULL;

    OK(cudaMalloc(&memory, SIZE));
    return memory;
}

uint8_t *
new_pinned_memory(void)
{
    void *memory = NULL;

    OK(cudaMallocHost(&memory, SIZE));
    return memory ? memset(memory, 0, SIZE) : NULL;
}

uint8_t *
new_managed_memory(void)
{
    void *memory = NULL;

    OK(cudaMallocManaged(&memory, SIZE, cudaMemAttachGlobal));
    return memory;
}

uint8_t *
new_pageable_memory(void)
{
    static _Alignas(SIZE) uint8_t pages[16][SIZE];
    static atomic_size_t next;

    return memset(pages[next++ % DLS_COUNT(pages)], 0, SIZE);
}

uint8_t
byte_at(const void *memory)
{
    uint8_t byte = 0;

    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(&byte, memory, 1, cudaMemcpyDefault));
    return byte;
}

CUcontext
current_context(void)
{
    CUcontext context = NULL;

    cuCtxGetCurrent(&context);
    return context;
}

static bool
is_chosen(const char *name, char **names)
{
    for (char **each = names; *each; each++)
        if (strcmp(*each, name) == 0)
            return true;
    return !*names;
}

int
main(int argc, char **argv)
{
    /* The first case needs a process that has not used CUDA, and the last ruins a real driver's. */
    const struct test_case *groups[] = {context_cases,    memory_cases, order_cases,
                                        per_thread_cases, graph_cases,  kernel_cases};
    int count = 0;

    (void)argc;
    for (size_t i = 0; i < DLS_COUNT(groups); i++) {
        for (const struct test_case *each = groups[i]; each->name; each++) {
            int before = failures;

            if (!is_chosen(each->name, argv + 1))
                continue;
            on_another_thread(each->run);
            cudaDeviceReset();
            printf("%s %d %s\n", failures == before ? "ok" : "not ok", ++count, each->name);
            fflush(stdout);
        }
    }
    printf("1..%d\n", count);
    return failures || !count;
}
