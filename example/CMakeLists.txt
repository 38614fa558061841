add_library(example_resnet STATIC resnet.cc)
target_include_directories(example_resnet PUBLIC .)
target_link_libraries(example_resnet PUBLIC octavo::octavo)
