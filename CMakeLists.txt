# Builds the C interface with cargo. After `add_subdirectory`, link spirv_nest::static or
# spirv_nest::shared.
cmake_minimum_required(VERSION 3.18)
project(spirv_nest LANGUAGES C)

find_program(SPIRV_NEST_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
set(SPIRV_NEST_PROFILE embedded CACHE STRING "The cargo profile: embedded, release or dev")
set(SPIRV_NEST_TARGET "" CACHE STRING "The Rust target triple, when cross-compiling")
set(SPIRV_NEST_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

set(options --locked --package spirv-nest-c --profile ${SPIRV_NEST_PROFILE})
set(folder "${SPIRV_NEST_TARGET_DIR}")
if(SPIRV_NEST_TARGET)
  list(APPEND options --target ${SPIRV_NEST_TARGET})
  string(APPEND folder "/${SPIRV_NEST_TARGET}")
endif()
string(REGEX REPLACE "^dev$" debug profile_folder ${SPIRV_NEST_PROFILE})
string(APPEND folder "/${profile_folder}")

set(static "${folder}/${CMAKE_STATIC_LIBRARY_PREFIX}spirv_nest_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(shared "${folder}/${CMAKE_SHARED_LIBRARY_PREFIX}spirv_nest_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
if(WIN32)
  set(shared "${folder}/spirv_nest_c.dll")
  set(import "${folder}/${CMAKE_IMPORT_LIBRARY_PREFIX}spirv_nest_c.dll${CMAKE_STATIC_LIBRARY_SUFFIX}")
  set(system_libraries dbghelp ntdll userenv ws2_32)
else()
  set(import "")
  find_package(Threads REQUIRED)
  set(system_libraries ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS} m)
endif()

# It runs in every build, since only cargo knows what is stale.
add_custom_target(spirv_nest_cargo
  COMMAND "${SPIRV_NEST_CARGO}" build ${options} --target-dir "${SPIRV_NEST_TARGET_DIR}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  BYPRODUCTS "${static}" "${shared}" ${import}
  USES_TERMINAL VERBATIM)

foreach(linkage static shared)
  string(TOUPPER ${linkage} kind)
  add_library(spirv_nest::${linkage} ${kind} IMPORTED GLOBAL)
  add_dependencies(spirv_nest::${linkage} spirv_nest_cargo)
  set_target_properties(spirv_nest::${linkage} PROPERTIES
    IMPORTED_LOCATION "${${linkage}}"
    INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}/crates/spirv-nest-c/include")
endforeach()
set_target_properties(spirv_nest::static PROPERTIES INTERFACE_LINK_LIBRARIES "${system_libraries}")
set_target_properties(spirv_nest::shared PROPERTIES IMPORTED_NO_SONAME TRUE IMPORTED_IMPLIB "${import}")
