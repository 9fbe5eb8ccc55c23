cmake_minimum_required(VERSION 3.16)
project(consumer C)

find_package(dlashim 1.0 REQUIRED COMPONENTS fake)
find_package(dlashim REQUIRED) # twice, as in a project with several folders

enable_testing()
foreach(mode hybrid standalone)
  add_executable(${mode} ${mode}.c)
  target_link_libraries(${mode} dlashim::cudla dlashim::fake)
  add_executable(${mode}-static ${mode}.c)
  target_link_libraries(${mode}-static dlashim::static dlashim::fake)
  add_test(NAME ${mode} COMMAND dlashim::command run -- $<TARGET_FILE:${mode}> ${LOADABLE})
endforeach()

add_executable(pipeline_owned pipeline_owned.c)
target_link_libraries(pipeline_owned dlashim::dlashim)
