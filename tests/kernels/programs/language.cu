// Calls, recursion, virtual functions, variables and local arrays. Build it with -G as well.
#include "check.h"

enum {
    THREADS = 96
};

struct Sample {
    char tag;
    double weight;
    short steps[5];
};

struct __attribute__((packed)) Packed {
    short tag;
    int first, second;
};

struct Shape {
    __host__ __device__ virtual int area(int side) const = 0;
};

struct Square : Shape {
    __host__ __device__ int area(int side) const override
    {
        return side * side;
    }
};

struct Triangle : Shape {
    __host__ __device__ int area(int side) const override
    {
        return side * (side + 1) / 2;
    }
};

__constant__ int factors[4] = {2, 3};
__device__ int primes[] = {2, 3, 5, 7, 11};
__device__ int *third_prime = &primes[2];
__device__ unsigned visits;
__managed__ int bias = 40;

__host__ __device__ __noinline__ int
fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__host__ __device__ __noinline__ Sample
advance(Sample sample, int *history, int count)
{
    for (int i = 0; i < count; i++)
        history[i] = sample.steps[i % 5] * i;
    sample.weight *= 2;
    sample.tag++;
    return sample;
}

__host__ __device__ __noinline__ int
measure(const Shape &shape, int side)
{
    return shape.area(side);
}

__host__ __device__ __noinline__ int
unpack(Packed packed)
{
    return packed.tag + packed.first * packed.second;
}

__host__ __device__ __noinline__ int
divide_wide(int thread)
{
    __int128 large = ((__int128)(thread + 3) << 90) + 12345;
    __int128 divisor = (thread - 40) * ((__int128)1 << (thread % 70)) + 1009;

    return (int)(large / divisor % 1009 + large % divisor % 1013);
}

__host__ __device__ int
choose(int value)
{
    switch (value % 7) {
    case 0:
        return fibonacci(value % 11);
    case 1:
        return value / 3;
    case 2:
        return -value;
    case 3:
        return value << 4;
    case 4:
        return fibonacci(5);
    case 5:
        return (int)(1000000000000LL / (value + 1) % 1009);
    default:
        return 1;
    }
}

__host__ __device__ int
work(int thread, const Sample &sample)
{
    int history[16];
    Square square;
    Triangle triangle;
    Sample next = advance(sample, history, 16);
    const Shape *shape = &square;

    if (thread % 3 == 0)
        shape = &triangle;
    return choose(thread) + history[thread % 16] + next.tag + (int)next.weight +
           measure(*shape, thread) + sample.steps[thread % 5] + divide_wide(thread) +
           unpack(Packed{1, thread, 3});
}

__global__ void
run(int *results, Sample sample)
{
    int thread = threadIdx.y * blockDim.x + threadIdx.x;

    results[thread] = work(thread, sample) + factors[thread % 4] + *third_prime + bias;
    atomicAdd(&visits, 1);
}

int
main()
{
    int *results = managed_zeros<int>(THREADS);
    const Sample sample = {'a', 1.5, {1, -2, 3, -4, 5}};
    const int wanted_factors[] = {2, 3, 0, 9};
    unsigned count = 0;

    bias += 2;
    CHECK(cudaMemcpyToSymbol(factors, &wanted_factors[3], sizeof(int), 3 * sizeof(int)) == 0);
    run<<<1, dim3(THREADS / 4, 4)>>>(results, sample);
    finish();
    for (int i = 0; i < THREADS; i++)
        CHECK(results[i] == work(i, sample) + wanted_factors[i % 4] + 5 + 42);
    CHECK(cudaMemcpyFromSymbol(&count, visits, sizeof(count)) == cudaSuccess);
    CHECK(count == THREADS);
    CHECK(cudaFree(results) == cudaSuccess);
}
