// Threads that work together: barriers, shuffles, votes, groups and a lock. Build it with -G too.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cuda/atomic>
#include <cuda/barrier>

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

// Every third thread takes its number from the second of them in its warp.
__global__ void
shuffle_among_some(int *results)
{
    int thread = (int)groups::this_grid().thread_rank();

    results[thread] = -1;
    if (thread % 32 % 3 == 0)
        results[thread] = groups::coalesced_threads().shfl(thread, 1);
}

__global__ void
reverse_through_a_copy(int *values)
{
    alignas(16) __shared__ int tile[THREADS];
    groups::thread_block block = groups::this_thread_block();

    groups::memcpy_async(block, tile, values, cuda::aligned_size_t<16>(sizeof(tile)));
    groups::wait(block);
    values[threadIdx.x] = tile[THREADS - 1 - threadIdx.x];
}

__global__ void
count_in_bytes(unsigned char *counts)
{
    cuda::atomic_ref<unsigned char>(counts[threadIdx.x % 3]).fetch_add(1);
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

    shuffle_among_some<<<2, THREADS / 2>>>(results);
    finish();
    for (int i = 0; i < THREADS; i++)
        CHECK(results[i] == (i % 32 % 3 == 0 ? i / 32 * 32 + 3 : -1));

    for (int i = 0; i < THREADS; i++)
        results[i] = i;
    reverse_through_a_copy<<<1, THREADS>>>(results);
    finish();
    for (int i = 0; i < THREADS; i++)
        CHECK(results[i] == THREADS - 1 - i);

    unsigned char *counts = managed_zeros<unsigned char>(3);

    count_in_bytes<<<1, 31>>>(counts);
    finish();
    CHECK(counts[0] == 11 && counts[1] == 10 && counts[2] == 10);
    CHECK(cudaFree(counts) == cudaSuccess);
    CHECK(cudaFree(results) == cudaSuccess);
}
