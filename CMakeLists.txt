# SPDX-License-Identifier: MIT
#
# The shim alone, for FetchContent and add_subdirectory: dlashim::cudla, dlashim::dlashim and
# dlashim::static, as find_package(dlashim) gives them. Only those that you link are built.
# The fakes and the command come from pip or Meson; see docs/install.md.
cmake_minimum_required(VERSION 3.16...3.31)
project(dlashim LANGUAGES C)

option(DLASHIM_WITH_FAKES "Let the shim use dlashim's fakes when it is asked to" ON)

function(_dlashim_add name type file_name)
  add_library(dlashim_${name} ${type} EXCLUDE_FROM_ALL src/dlashim.c)
  add_library(dlashim::${name} ALIAS dlashim_${name})
  set_target_properties(dlashim_${name} PROPERTIES
    OUTPUT_NAME ${file_name} C_STANDARD 11 POSITION_INDEPENDENT_CODE ON)
  target_include_directories(dlashim_${name} SYSTEM INTERFACE include)
  target_include_directories(dlashim_${name} BEFORE PRIVATE include src)
  target_compile_definitions(dlashim_${name} PRIVATE
    DLASHIM_WITH_FAKES=$<BOOL:${DLASHIM_WITH_FAKES}>)
  if(NOT WIN32)
    target_link_libraries(dlashim_${name} PRIVATE pthread dl)
  endif()
endfunction()

_dlashim_add(static STATIC dlashim)
set_target_properties(dlashim_static PROPERTIES C_VISIBILITY_PRESET hidden)

set(exports "${PROJECT_SOURCE_DIR}/src/exports.map")
foreach(name cudla dlashim)
  _dlashim_add(${name} SHARED ${name})
  if(WIN32)
    file(STRINGS "${exports}" names REGEX "^ +[A-Za-z0-9_]+;$")
    string(REGEX REPLACE "[\\;]+" "\n" names "${names}")
    file(GENERATE OUTPUT ${name}.def CONTENT "EXPORTS\n${names}")
    target_sources(dlashim_${name} PRIVATE "${PROJECT_BINARY_DIR}/${name}.def")
    set_target_properties(dlashim_${name} PROPERTIES PREFIX "")
    if(MINGW)
      target_link_options(dlashim_${name} PRIVATE -static-libgcc)
    endif()
  else()
    # The version script chooses the exports, whatever visibility the parent project prefers.
    set_target_properties(dlashim_${name} PROPERTIES
      SOVERSION 1 C_VISIBILITY_PRESET default LINK_DEPENDS "${exports}")
    # LINKER: would split the path at any comma.
    target_link_options(dlashim_${name} PRIVATE
      "SHELL:-Xlinker \"--version-script=${exports}\"" LINKER:-Bsymbolic,-z,now,-z,nodelete)
  endif()
endforeach()
