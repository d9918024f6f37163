# Builds the C interface with cargo. After `add_subdirectory`, or after `cmake --install` and
# `find_package(spirv_nest)`, link spirv_nest::static or spirv_nest::shared.
cmake_minimum_required(VERSION 3.18)
file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(spirv_nest VERSION ${version} LANGUAGES C)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}" is_top_level)
option(SPIRV_NEST_INSTALL "Install the libraries, the header and a CMake package" ${is_top_level})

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
if(SPIRV_NEST_INSTALL)
  set(by_default ALL)
else()
  set(by_default "")
endif()
add_custom_target(spirv_nest_cargo ${by_default}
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

if(SPIRV_NEST_INSTALL)
  include(CMakePackageConfigHelpers)
  include(GNUInstallDirs)
  set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/spirv_nest")
  set(shared_folder "${CMAKE_INSTALL_LIBDIR}")
  if(WIN32)
    set(shared_folder "${CMAKE_INSTALL_BINDIR}")
  endif()
  foreach(file static shared import)
    get_filename_component(${file}_name "${${file}}" NAME)
  endforeach()

  set(config "${CMAKE_CURRENT_BINARY_DIR}/spirv_nest-config")
  configure_package_config_file(crates/spirv-nest-c/spirv_nest-config.cmake.in "${config}.cmake"
    INSTALL_DESTINATION "${package_folder}"
    PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR shared_folder)
  # A later release keeps every function, number and field of an earlier one.
  write_basic_package_version_file("${config}-version.cmake" COMPATIBILITY AnyNewerVersion)

  install(FILES "${config}.cmake" "${config}-version.cmake" DESTINATION "${package_folder}")
  install(FILES crates/spirv-nest-c/include/spirv_nest.h TYPE INCLUDE)
  install(FILES "${static}" ${import} TYPE LIB)
  install(PROGRAMS "${shared}" DESTINATION "${shared_folder}")
  install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/licenses/spirv_nest")
endif()
