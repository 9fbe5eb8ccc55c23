/* What to tell the owner of a program that has NVIDIA's CUDA runtime inside. */
#pragma once

#define DLF_STATIC_RUNTIME_CURE                                                                    \
    "link with `nvcc -cudart shared` (CMake: -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared), or add "        \
    "`pkg-config --libs dlashim-fake`, or use cuda=real on a GPU"
