# A project written for a Jetson, which knows nothing of dlashim and uses CMake's older module.
cmake_minimum_required(VERSION 3.10)
project(consumer C CXX)

find_package(CUDA REQUIRED)
include_directories(${CUDA_INCLUDE_DIRS})
list(APPEND CUDA_NVCC_FLAGS -gencode arch=compute_87,code=sm_87)

add_executable(hybrid hybrid.c)
target_link_libraries(hybrid cudla ${CUDA_LIBRARIES})
add_executable(standalone standalone.c)
target_link_libraries(standalone cudla nvscibuf nvscisync)
cuda_add_executable(pipeline pipeline.c kernel.cu)
target_link_libraries(pipeline cudla)
