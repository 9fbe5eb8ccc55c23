/* Two races, between functions that are defined inside something else. */
#include "clear.hpp"

#define APART __attribute__((noinline))

void *memory;
cudaStream_t one, other;

namespace app
{
/* An optimiser would make a jump of this last call, which leaves no frame. */
APART void
in_namespace()
{
    cudaMemsetAsync(memory, 0, 4096, one); /* NAMESPACE */
}

struct Net {
    static void run();
};

APART void
Net::run()
{
    struct Local {
        static APART void go()
        {
            clear(memory, other); /* LOCAL */
        }
    };
    auto lambda = []() APART {
        clear(memory, one); /* LAMBDA */
    };

    in_namespace();
    Local::go();
    cudaDeviceSynchronize();
    lambda();
#pragma omp parallel num_threads(1)
    clear(memory, other); /* PARALLEL */
    cudaDeviceSynchronize();
}
} // namespace app

int
main()
{
    cudaMalloc(&memory, 4096);
    cudaStreamCreate(&one);
    cudaStreamCreate(&other);
    app::Net::run();
}
