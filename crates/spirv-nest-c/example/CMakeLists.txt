cmake_minimum_required(VERSION 3.18)
project(tour C)

option(USE_INSTALLED "Use an installed spirv-nest, which needs no Rust" OFF)
if(USE_INSTALLED)
  find_package(spirv_nest 0.1 REQUIRED)
else()
  # The root of the spirv-nest repository.
  add_subdirectory(../../.. spirv-nest)
endif()

foreach(program tour pipeline)
  foreach(linkage static shared)
    add_executable(${program}_${linkage} ${program}.c)
    target_link_libraries(${program}_${linkage} PRIVATE spirv_nest::${linkage})
  endforeach()
endforeach()
