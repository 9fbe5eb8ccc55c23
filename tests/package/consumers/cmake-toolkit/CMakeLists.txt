# A project written for a Jetson, which takes cuDLA from the toolkit and knows nothing of dlashim.
cmake_minimum_required(VERSION 3.27)
project(consumer C)

find_package(CUDAToolkit REQUIRED)

add_executable(hybrid hybrid.c)
target_link_libraries(hybrid CUDA::cudla CUDA::cudart)
add_executable(standalone standalone.c)
target_link_libraries(standalone CUDA::cudla nvscibuf nvscisync)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(pipeline pipeline.c kernel.cu)
  target_link_libraries(pipeline CUDA::cudla CUDA::cudart CUDA::cuda_driver)
endif()
