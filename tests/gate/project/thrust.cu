/* Two races between calls of Thrust, and one in a kernel of the program's own. */
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/fill.h>

namespace labels
{
template <class T>
__global__ void
collide(T *to)
{
    *to = threadIdx.x; /* COLLIDE */
}

struct Counter {
    static long count(thrust::device_vector<int> &values);
};

long
Counter::count(thrust::device_vector<int> &values)
{
    return thrust::count(values.begin(), values.end(), 7); /* COUNT */
}
} // namespace labels

int
main()
{
    thrust::device_vector<int> values(3000);
    cudaStream_t stream;

    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaDeviceSynchronize();

    auto policy = thrust::cuda::par_nosync.on(stream);

    thrust::fill(policy, values.begin(), values.end(), 7); /* FIRST */
    labels::Counter::count(values);
    cudaDeviceSynchronize();
    thrust::fill(policy, values.begin(), values.end(), 7); /* SECOND */
    labels::Counter::count(values);
    cudaDeviceSynchronize();
    labels::collide<<<1, 64>>>(values.data().get()); /* LAUNCH */
    cudaStreamDestroy(stream);
}
