// Threads that work together: barriers, shuffles, votes, groups and a lock. Build it with -G too.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "check.h"

namespace groups = cooperative_groups;

enum {
    THREADS = 128,
    BLOCKS = 3
};

__global__ void
count_under_lock(int *lock, volatile int *count)
{
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    __threadfence();
    *count = *count + 1;
    __threadfence();
    atomicExch(lock, 0);
}

// The two sides of the branch shuffle with each other, from different instructions.
__global__ void
swap_across_branch(int *results)
{
    int thread = threadIdx.x;

    if (thread % 2 == 0)
        results[thread] = 1000 + __shfl_xor_sync(~0u, thread * 3, 1);
    else
        results[thread] = 2000 - __shfl_xor_sync(~0u, thread * 5, 1);
}

__global__ void
reverse_and_count(int *results)
{
    extern __shared__ int values[];
    __shared__ int offset;
    int thread = threadIdx.x;

    if (thread == 0)
        offset = 7;
    values[thread] = thread;

    int odd = __syncthreads_count(thread % 2);

    results[thread] =
        values[THREADS - 1 - thread] + offset + odd + __popc(__ballot_sync(~0u, thread % 4 == 0));
}

__global__ void
sum_tiles(int *results)
{
    groups::thread_block block = groups::this_thread_block();
    int thread = threadIdx.x;
    int small = groups::reduce(groups::tiled_partition<8>(block), thread, groups::plus<int>());
    int large = groups::reduce(groups::tiled_partition<64>(block), thread, groups::plus<int>());

    results[thread] = small + 10000 * large;
}

int
main()
{
    int *results = managed_zeros<int>(THREADS);

    count_under_lock<<<BLOCKS, THREADS>>>(&results[0], &results[1]);
    finish();
    CHECK(results[0] == 0 && results[1] == BLOCKS * THREADS);

    swap_across_branch<<<1, THREADS>>>(results);
    finish();
    for (int i = 0; i < THREADS; i += 2)
        CHECK(results[i] == 1000 + (i + 1) * 5 && results[i + 1] == 2000 - i * 3);

    reverse_and_count<<<1, THREADS, THREADS * sizeof(int)>>>(results);
    finish();
    for (int i = 0; i < THREADS; i++)
        CHECK(results[i] == THREADS - 1 - i + 7 + THREADS / 2 + 8);

    sum_tiles<<<1, THREADS>>>(results);
    finish();
    for (int i = 0; i < THREADS; i++)
        CHECK(results[i] == i / 8 * 64 + 28 + 10000 * (i / 64 * 4096 + 2016));
    CHECK(cudaFree(results) == cudaSuccess);
}
