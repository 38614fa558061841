cmake_minimum_required(VERSION 3.28)
project(Octavo VERSION 0.1.0 LANGUAGES C CXX)

option(OCTAVO_BUILD_TESTS "Build the tests" ON)
option(OCTAVO_BUILD_PYTHON "Build the Python package" ON)
option(OCTAVO_BUILD_EXTRAS "Build the examples and benchmarks" ON)
set(OCTAVO_SANITIZERS "" CACHE STRING "What to pass to -fsanitize=")

include(cmake/compiler.cmake)
include(cmake/library.cmake)

function(octavo_add_folder folder wanted)
  file(GLOB list CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
  if(wanted AND list)
    add_subdirectory(${folder})
  endif()
endfunction()

enable_testing()
octavo_add_folder(src/cli ON)
octavo_add_folder(python ${OCTAVO_BUILD_PYTHON})
octavo_add_folder(example ${OCTAVO_BUILD_EXTRAS})
octavo_add_folder(benchmark ${OCTAVO_BUILD_EXTRAS})
octavo_add_folder(tests/cpp ${OCTAVO_BUILD_TESTS})

include(cmake/install.cmake)
