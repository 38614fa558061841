# The wheel also builds this folder alone, against an installed library, for a second Python.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.28)
  project(OctavoPython LANGUAGES CXX)
  set(OCTAVO_UNITY_BUILD ON)
  include(../cmake/compiler.cmake)
  include(../cmake/unity.cmake)
  find_package(Octavo CONFIG REQUIRED)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# The importable package: the extension, links to the sources, and generated stubs.
set(package ${CMAKE_CURRENT_BINARY_DIR}/octavo)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/octavo
  octavo/*.py octavo/py.typed)
file(GLOB_RECURSE old_links ${package}/*.py)
if(old_links)
  file(REMOVE ${old_links})
endif()
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/octavo/${module} ${package}/${module} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN octavo ${sources})
octavo_compile_in_groups(_core)
target_link_libraries(_core PRIVATE octavo::octavo)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

add_custom_command(OUTPUT ${package}/_core.pyi ${package}/sym.pyi
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}
          ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/generators/write_stubs.py ${package}
  DEPENDS _core generators/write_stubs.py octavo/_operators.py)
add_custom_target(octavo_python ALL DEPENDS ${package}/_core.pyi)
