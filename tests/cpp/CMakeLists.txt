find_package(GTest CONFIG REQUIRED)

# Test bodies compile several times as fast so. The scalar references in support/ stay optimized.
set(test_options -O0)
if(OCTAVO_SANITIZERS MATCHES address)
  # ASan guards the tests' heap without compiling them for it.
  add_compile_options(-O1 -fno-sanitize=all)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
octavo_compile_in_groups(test_support)
target_include_directories(test_support PUBLIC .)
set_property(SOURCE support/paths.cc PROPERTY COMPILE_DEFINITIONS
  OCTAVO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC octavo_objects GTest::gtest)

# One program for each folder.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cc)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
if(OCTAVO_SANITIZERS MATCHES thread)
  set(folders runtime)
endif()
set(test_arguments --gtest_brief=1)
if(OCTAVO_SANITIZERS)
  # These repeat what other tests do, at sizes that take minutes under a sanitizer.
  list(APPEND test_arguments --gtest_filter=-*ALongChain*:*AChainOf100000*:Calibration.StopsGrowing)
endif()
add_custom_target(cpp_tests)
foreach(folder ${folders})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(test_${folder} ${sources})
  octavo_compile_in_groups(test_${folder})
  target_compile_options(test_${folder} PRIVATE ${test_options})
  target_link_libraries(test_${folder} PRIVATE octavo_objects test_support GTest::gtest_main)
  add_dependencies(cpp_tests test_${folder})
  add_test(NAME ${folder} COMMAND test_${folder} ${test_arguments})
endforeach()

# Older instruction sets saturate where VNNI does not.
foreach(folder nn quantized quantize_pass kernels)
  if(TARGET test_${folder} AND NOT OCTAVO_SANITIZERS)
    foreach(isa AVX512_CORE AVX2 SSE41)
      add_test(NAME ${folder}_${isa} COMMAND test_${folder} --gtest_brief=1)
      set_tests_properties(${folder}_${isa} PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=${isa})
    endforeach()
  endif()
endforeach()
