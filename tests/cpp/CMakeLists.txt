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

# One program for each folder, which mirrors one of src/.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cc)
list(TRANSFORM test_sources REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
if(OCTAVO_SANITIZERS MATCHES thread)
  set(folders core runtime)
endif()
set(test_arguments --gtest_brief=1)
if(OCTAVO_SANITIZERS)
  # These repeat what other tests do, at sizes that take minutes under a sanitizer.
  list(APPEND test_arguments --gtest_filter=-*ALongChain*:*AChainOf100000*:Calibration.StopsGrowing)
endif()
add_custom_target(cpp_tests)
foreach(folder ${folders})
  string(MAKE_C_IDENTIFIER ${folder} name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(test_${name} ${sources})
  octavo_compile_in_groups(test_${name})
  target_compile_options(test_${name} PRIVATE ${test_options})
  target_link_libraries(test_${name} PRIVATE octavo_objects test_support GTest::gtest_main)
  add_dependencies(cpp_tests test_${name})
  add_test(NAME ${name} COMMAND test_${name} ${test_arguments})
endforeach()

# The command is no library, so its tests compile the parts that they need.
if(TARGET test_cli)
  target_sources(test_cli PRIVATE
    ${PROJECT_SOURCE_DIR}/src/cli/layer_table.cc ${PROJECT_SOURCE_DIR}/src/cli/terminal.cc)
endif()

# Older instruction sets saturate where VNNI does not.
if(NOT OCTAVO_SANITIZERS)
  add_library(test_instruction_cap OBJECT instruction_cap.cc)
  target_link_libraries(test_instruction_cap PRIVATE test_support)
  foreach(name graph kernels operator_nn operator_quantization passes)
    target_sources(test_${name} PRIVATE $<TARGET_OBJECTS:test_instruction_cap>)
    foreach(isa AVX512_CORE AVX2 SSE41)
      add_test(NAME ${name}_${isa} COMMAND test_${name} --gtest_brief=1)
      set_tests_properties(${name}_${isa} PROPERTIES
        ENVIRONMENT "ONEDNN_MAX_CPU_ISA=${isa};OCTAVO_TEST_EXPECTS_ISA=${isa}")
    endforeach()
  endforeach()
endif()
