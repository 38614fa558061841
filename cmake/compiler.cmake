set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
find_program(LLD ld.lld)
if(LLD)
  add_link_options(-fuse-ld=lld)
endif()

# Contraction would round differently on CPUs with and without FMA.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno)
# For `#pragma omp simd` alone: nothing links OpenMP's runtime.
add_compile_options(-fopenmp-simd)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # These misfire on inlined std::vector code. The sanitizer build looks for the real thing.
  add_compile_options(-Wno-array-bounds -Wno-free-nonheap-object -Wno-stringop-overflow)
endif()

if(OCTAVO_SANITIZERS)
  add_compile_options(-fsanitize=${OCTAVO_SANITIZERS} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${OCTAVO_SANITIZERS})
endif()

if(OCTAVO_BUILD_FUZZER)
  # The fuzzer saves the input behind each report and goes on, so that one run finds many.
  add_compile_options(-fsanitize-recover=undefined -fno-sanitize=null,vptr,function
    -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/not_instrumented.txt)
elseif(OCTAVO_SANITIZERS MATCHES undefined)
  # The checks left out are slow to compile, and ASan sees the same faults.
  add_compile_options(-fno-sanitize=null,vptr,alignment,pointer-overflow -fsanitize=float-cast-overflow)
endif()
