# A project written for a Jetson, which knows nothing of dlashim. As in NVIDIA's samples, nothing
# looks for cudla.h, and device code is linked in a step of its own.
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 87-real)
project(consumer C CXX CUDA)

find_package(CUDAToolkit REQUIRED)
find_library(CUDLA_LIBRARY cudla PATHS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)

add_executable(pipeline pipeline.c kernel.cu)
set_target_properties(pipeline PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(pipeline ${CUDLA_LIBRARY} CUDA::cudart_static)
