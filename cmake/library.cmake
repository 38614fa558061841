# dmlc's package names OpenMP, which the parts used here never call.
if(NOT TARGET OpenMP::OpenMP_CXX)
  add_library(OpenMP::OpenMP_CXX INTERFACE IMPORTED)
endif()
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(dmlc CONFIG REQUIRED)
find_package(dnnl CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(GIF REQUIRED)
find_library(TIFF_LIBRARY tiff REQUIRED)
find_library(WEBP_LIBRARY webp REQUIRED)
find_library(WEBP_DEMUX_LIBRARY webpdemux REQUIRED)
# For BMP, which has no library of its own.
find_library(LEPTONICA_LIBRARY leptonica REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
# GNU's, since glibc's needs modules that a small container lacks.
find_library(ICONV_LIBRARY iconv REQUIRED)
find_path(BOOST_GRAPH_INCLUDE_DIR boost/graph/adjacency_list.hpp REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/onnx_schema.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/")

# Tests link the objects, to reach what the shared library hides.
add_library(octavo_objects OBJECT ${library_sources})
octavo_compile_in_groups(octavo_objects)
target_include_directories(octavo_objects PUBLIC include src)
target_include_directories(octavo_objects SYSTEM PRIVATE ${BOOST_GRAPH_INCLUDE_DIR})
target_link_libraries(octavo_objects PUBLIC
  absl::strings DNNL::dnnl dmlc::dmlc hwy::hwy nlohmann_json::nlohmann_json onnx_schema
  JPEG::JPEG PNG::PNG GIF::GIF ${TIFF_LIBRARY} ${WEBP_LIBRARY} ${WEBP_DEMUX_LIBRARY} ${LEPTONICA_LIBRARY}
  ZLIB::ZLIB ${ZIP_LIBRARY} ${ICONV_LIBRARY}
  Threads::Threads)
# Each Highway target multiplies compile time, and these add nothing that the kernels use.
set(unused_targets "HWY_SSSE3|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2")
if(OCTAVO_SANITIZERS)
  # One target for each width of vector is left, since the width decides what memory is touched.
  string(APPEND unused_targets "|HWY_SSE4|HWY_AVX3")
  # Unoptimized, each vector is a guarded variable on the stack. And GCC misaligns 64-byte copies in
  # the frames that ASan moves off the stack to find uses after return.
  foreach(source ${library_sources})
    file(STRINGS ${source} is_vectorized LIMIT_COUNT 1 REGEX "^#include .hwy/foreach_target")
    if(is_vectorized)
      set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS
        -O1 -fno-sanitize-address-use-after-scope -fno-sanitize=alignment,pointer-overflow,object-size
        $<$<CXX_COMPILER_ID:GNU>:--param=asan-use-after-return=0>)
    endif()
  endforeach()
endif()
if(OCTAVO_BUILD_FUZZER)
  string(APPEND unused_targets "|HWY_AVX3_DL")
endif()
target_compile_definitions(octavo_objects PUBLIC "HWY_DISABLED_TARGETS=(${unused_targets})")

add_library(octavo SHARED)
add_library(octavo::octavo ALIAS octavo)
target_link_libraries(octavo PRIVATE octavo_objects)
target_include_directories(octavo PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(octavo PUBLIC cxx_std_20)
set_target_properties(octavo PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# The pool's threads outlive a dlclose, so their code must too.
target_link_options(octavo PRIVATE LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map LINKER:--as-needed)
