find_package(benchmark CONFIG REQUIRED)

add_executable(benchmark_layers layers.cc)
target_link_libraries(benchmark_layers PRIVATE octavo::octavo benchmark::benchmark)
