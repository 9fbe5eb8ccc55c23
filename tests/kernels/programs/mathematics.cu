// CUDA's library of functions, and halves, beside the C library. Build it with --use_fast_math too.
#include <cuda_fp16.h>
#include <math.h>

#include "check.h"

enum {
    THREADS = 256,
    FUNCTIONS = 12
};

template <class T>
__host__ __device__ void
evaluate(T x, T *to)
{
    const T values[FUNCTIONS] = {
        exp(-x), log(x),  sin(x), cos(x),         tanh(x), pow(x, (T)1.7),
        sqrt(x), cbrt(x), erf(x), atan2(x, (T)2), 3 / x,   fmod(x * 100, (T)7),
    };

    for (int i = 0; i < FUNCTIONS; i++)
        to[i] = values[i];
}

template <class T>
__global__ void
evaluate_all(T *results)
{
    evaluate((T)(threadIdx.x + 1) / 64, results + threadIdx.x * FUNCTIONS);
}

template <class T>
static void
compare(T tolerance)
{
    T *results = managed_zeros<T>(THREADS * FUNCTIONS);
    T wanted[FUNCTIONS];

    evaluate_all<<<1, THREADS>>>(results);
    finish();
    for (int thread = 0; thread < THREADS; thread++) {
        evaluate((T)(thread + 1) / 64, wanted);
        for (int i = 0; i < FUNCTIONS; i++)
            CHECK(fabs(results[thread * FUNCTIONS + i] - wanted[i]) <=
                  tolerance * (1 + fabs(wanted[i])));
    }
    CHECK(cudaFree(results) == cudaSuccess);
}

__global__ void
use_halves(float *results)
{
    float x = threadIdx.x / 64.f;
    __half2 pair = __hfma2(__floats2half2_rn(x, -x), __float2half2_rn(2), __float2half2_rn(1));
    __half quotient = __hdiv(hexp(__float2half(x)), __float2half(4));

    results[threadIdx.x] = __low2float(pair) * __high2float(pair) + __half2float(quotient);
}

int
main()
{
    float *results = managed_zeros<float>(THREADS);

    compare(1e-4f);
    compare(1e-14);
    use_halves<<<1, THREADS>>>(results);
    finish();
    for (int i = 0; i < THREADS; i++) {
        float x = i / 64.f;

        CHECK(fabsf(results[i] - (1 - 4 * x * x + expf(x) / 4)) < 0.02f);
    }
    CHECK(cudaFree(results) == cudaSuccess);
}
