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
