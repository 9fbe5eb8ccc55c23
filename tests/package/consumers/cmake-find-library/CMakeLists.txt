# A project written for a Jetson, which knows nothing of dlashim.
cmake_minimum_required(VERSION 3.18)
project(consumer C)

foreach(name cudla cudart nvscibuf nvscisync)
  find_library(${name}_LIBRARY ${name} REQUIRED)
endforeach()
foreach(name cudla cuda_runtime_api nvscibuf)
  find_path(${name}_INCLUDE ${name}.h REQUIRED)
  include_directories(${${name}_INCLUDE})
endforeach()

add_executable(hybrid hybrid.c)
target_link_libraries(hybrid ${cudla_LIBRARY} ${cudart_LIBRARY})
add_executable(standalone standalone.c)
target_link_libraries(standalone ${cudla_LIBRARY} ${nvscibuf_LIBRARY} ${nvscisync_LIBRARY})

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(pipeline pipeline.c kernel.cu)
  target_link_libraries(pipeline ${cudla_LIBRARY})
endif()
