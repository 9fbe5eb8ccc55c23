# The shim from its source. The test gives DLASHIM_URL.
cmake_minimum_required(VERSION 3.16)
project(user C)

include(FetchContent)
FetchContent_Declare(dlashim GIT_REPOSITORY "${DLASHIM_URL}" GIT_TAG main)
FetchContent_MakeAvailable(dlashim)

foreach(shim cudla dlashim static)
  add_executable(owned-${shim} pipeline_owned.c)
  target_link_libraries(owned-${shim} dlashim::${shim})
endforeach()
