cmake_minimum_required(VERSION 3.18)
project(tour C)

# The root of the spirv-nest repository.
add_subdirectory(../../.. spirv-nest)

foreach(linkage static shared)
  add_executable(tour_${linkage} tour.c)
  target_link_libraries(tour_${linkage} PRIVATE spirv_nest::${linkage})
endforeach()
