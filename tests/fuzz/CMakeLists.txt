add_executable(fuzzer fuzzer.cc ../cpp/fuzz/targets.cc)
target_include_directories(fuzzer PRIVATE ../cpp)
target_link_libraries(fuzzer PRIVATE octavo_objects)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
