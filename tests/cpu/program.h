/* What the programs of these tests share. Each has scenes, which it plays with or without a bug. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cuda_runtime_api.h>

#define PAGE ((size_t)4096)
#define SIZE (4 * PAGE)
#define CHECK(call) check((int)(call), #call)

struct scene {
    const char *name;
    void (*play)(void);
};

static bool has_bug;
static unsigned char *pinned, *device; /* The second holds sevens. */
static cudaStream_t stream;

static inline void
check(int status, const char *call)
{
    if (status) {
        printf("%s gave %d\n", call, status);
        exit(2);
    }
}

static inline void
download(void *to, size_t size)
{
    CHECK(cudaMemcpyAsync(to, device, size, cudaMemcpyDeviceToHost, stream));
}

static inline void
upload(const void *from, size_t size)
{
    CHECK(cudaMemcpyAsync(device, from, size, cudaMemcpyHostToDevice, stream));
}

static inline void
wait_for_stream(void)
{
    CHECK(cudaStreamSynchronize(stream));
}

static inline void
wait_unless_buggy(void)
{
    if (!has_bug)
        wait_for_stream();
}

static inline unsigned char
peek(const unsigned char *byte)
{
    return *(const volatile unsigned char *)byte;
}

/* The arguments are a scene's name, and then `bug` or `fixed`. */
static inline int
play(const struct scene *scenes, int count, char **arguments)
{
    CHECK(count != 3);
    has_bug = strcmp(arguments[2], "bug") == 0;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMallocHost((void **)&pinned, SIZE));
    memset(pinned, 0, SIZE);
    CHECK(cudaMalloc((void **)&device, SIZE));
    CHECK(cudaMemsetAsync(device, 7, SIZE, stream));
    wait_for_stream();
    while (strcmp(scenes->name, arguments[1]) != 0)
        CHECK(!(++scenes)->name);
    scenes->play();
    return 0;
}
