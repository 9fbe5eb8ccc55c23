/* What the examples share. None of it is about the DLA. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* cuDLA, NvSci and CUDA all return 0 for success. */
#define CHECK(call) check((int)(call), #call)

static inline void
check(int status, const char *call)
{
    if (status != 0) {
        fprintf(stderr, "%s gave status %d\n", call, status);
        exit(1);
    }
}

static inline const char *
loadable_argument(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s LOADABLE (with one input and one output)\n", argv[0]);
        exit(2);
    }
    return argv[1];
}

/* The caller frees the result. */
static inline uint8_t *
read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    long length = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    uint8_t *bytes = length >= 0 ? (uint8_t *)malloc((size_t)length + 1) : NULL;

    if (!bytes || fseek(file, 0, SEEK_SET) != 0) {
        perror(path);
        exit(1);
    }
    *size = fread(bytes, 1, (size_t)length, file);
    fclose(file);
    return bytes;
}

/* Stands in for a camera. */
static inline void
capture(void *image, size_t size, int frame)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)image)[i] = (uint8_t)(frame + 1);
}

/* Stands in for post-processing. */
static inline void
show(const void *result, size_t size, int frame)
{
    const uint8_t *bytes = (const uint8_t *)result;

    printf("frame %d: %lu bytes, from %02x to %02x\n", frame, (unsigned long)size, bytes[0],
           bytes[size - 1]);
}
