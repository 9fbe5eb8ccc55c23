/*
 * The kernels before and after the DLA, with a thread for each of the network's pixels. They use
 * Clang's builtins in place of NVIDIA's headers. `regenerate` makes kernels.ptx from this file.
 */
#include <__clang_cuda_builtin_vars.h>

#include "detector.h"

#define KERNEL extern "C" __attribute__((global)) void

KERNEL
shrink(const unsigned char *picture, signed char *input, unsigned row_stride)
{
    shrink_pixel(picture, input, row_stride, threadIdx.x, blockIdx.x);
}

KERNEL
find_box(const signed char *scores, box *found, unsigned row_stride)
{
    int x = threadIdx.x, y = blockIdx.x;

    if (!is_on_object(scores, row_stride, x, y))
        return;
    /* These are atomicMin() and atomicMax(). */
    __nvvm_atom_min_gen_i(&found->left, 2 * x);
    __nvvm_atom_min_gen_i(&found->top, 2 * y);
    __nvvm_atom_max_gen_i(&found->right, 2 * x + 1);
    __nvvm_atom_max_gen_i(&found->bottom, 2 * y + 1);
}
