// What the programs here share. Each checks its own results, and exits with 0 if they are right.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)

static inline void
check(bool holds, const char *text, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: not true: %s\n", file, line, text);
        exit(1);
    }
}

template <class T>
static T *
managed_zeros(size_t count)
{
    T *values = nullptr;

    CHECK(cudaMallocManaged(&values, count * sizeof(T)) == cudaSuccess);
    for (size_t i = 0; i < count; i++)
        values[i] = T();
    return values;
}

static inline void
finish()
{
    CHECK(cudaGetLastError() == cudaSuccess);
    CHECK(cudaDeviceSynchronize() == cudaSuccess);
}
