// Thrust's sorts, scans and reductions, which are CUB's kernels, beside the C++ library's.
#include <algorithm>
#include <numeric>
#include <vector>

#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include "check.h"

struct ByLastDigits {
    __host__ __device__ bool operator()(int a, int b) const
    {
        return a % 1000 < b % 1000;
    }
};

struct IsOdd {
    __host__ __device__ bool operator()(int value) const
    {
        return value % 2 != 0;
    }
};

template <class T>
static std::vector<T>
fetch(const thrust::device_vector<T> &values)
{
    std::vector<T> copy(values.size());

    thrust::copy(values.begin(), values.end(), copy.begin());
    return copy;
}

static void
sort_by_radix(const std::vector<int> &values)
{
    std::vector<float> scores(values.begin(), values.end());
    std::vector<int> order(values.size());

    std::iota(order.begin(), order.end(), 0);

    thrust::device_vector<float> device_scores(scores);
    thrust::device_vector<int> device_order(order);

    thrust::stable_sort_by_key(device_scores.begin(), device_scores.end(), device_order.begin(),
                               thrust::greater<float>());
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return scores[a] > scores[b]; });
    CHECK(fetch(device_order) == order);
}

static void
sort_by_merging(std::vector<int> values)
{
    thrust::device_vector<int> device(values);

    thrust::stable_sort(device.begin(), device.end(), ByLastDigits());
    std::stable_sort(values.begin(), values.end(), ByLastDigits());
    CHECK(fetch(device) == values);
}

static void
scan_reduce_and_select(const std::vector<int> &values)
{
    thrust::device_vector<int> device(values);
    thrust::device_vector<int> results(device);
    std::vector<int> wanted(values.size());

    thrust::inclusive_scan(device.begin(), device.end(), results.begin());
    std::partial_sum(values.begin(), values.end(), wanted.begin());
    CHECK(fetch(results) == wanted);
    CHECK(thrust::reduce(device.begin(), device.end()) == wanted.back());

    auto end = thrust::copy_if(device.begin(), device.end(), results.begin(), IsOdd());
    auto wanted_end = std::copy_if(values.begin(), values.end(), wanted.begin(), IsOdd());

    CHECK(end - results.begin() == wanted_end - wanted.begin());
    CHECK(std::equal(wanted.begin(), wanted_end, fetch(results).begin()));
}

int
main()
{
    std::vector<int> values(30000);

    for (int &value : values)
        value = rand() % 20001 - 10000;
    sort_by_radix(values);
    sort_by_merging(values);
    scan_reduce_and_select(values);
    finish();
}
