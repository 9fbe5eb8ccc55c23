/* What to tell the owner of a program that has NVIDIA's CUDA runtime inside. */
#pragma once

#include "base/platform.h"

#define DLF_STATIC_RUNTIME_CURE                                                                    \
    "build it under `dlashim build`, or link it with `nvcc -cudart shared` (CMake: "               \
    "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared), or use cuda=real on a GPU"

/* The file of the running program. linux/ and windows/ each have this. */
bool find_program_file(char path[DLS_PATH_MAX]);
