add_library(example_resnet STATIC resnet.cc)
target_include_directories(example_resnet PUBLIC .)
target_link_libraries(example_resnet PUBLIC octavo::octavo)

add_executable(build_graph build_graph.cc)
target_link_libraries(build_graph PRIVATE octavo::octavo)

add_executable(imagenet_quantization imagenet_quantization.cc imagenet_options.cc)
target_link_libraries(imagenet_quantization PRIVATE example_resnet)

find_package(Threads REQUIRED)
add_executable(serve serve.cc)
target_link_libraries(serve PRIVATE octavo::octavo Threads::Threads)

add_executable(from_c from_c.c)
set_target_properties(from_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(from_c PRIVATE -pedantic)
target_link_libraries(from_c PRIVATE octavo::octavo)

add_executable(quantized_chain quantized_chain.cc)
target_link_libraries(quantized_chain PRIVATE octavo::octavo)

find_package(GTest CONFIG REQUIRED)
add_executable(merge_linear_test merge_linear.cc merge_linear_test.cc)
target_link_libraries(merge_linear_test PRIVATE octavo::octavo GTest::gtest_main)
