# A project written for a Jetson, which takes cuDLA from the toolkit and knows nothing of dlashim.
cmake_minimum_required(VERSION 3.27)
project(consumer C)

find_package(CUDAToolkit REQUIRED)

add_executable(hybrid hybrid.c)
target_link_libraries(hybrid CUDA::cudla CUDA::cudart)
add_executable(standalone standalone.c)
target_link_libraries(standalone CUDA::cudla nvscibuf nvscisync)
