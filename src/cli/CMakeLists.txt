find_package(CLI11 CONFIG REQUIRED)
find_package(indicators CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(octavo_cli ${sources})
set_target_properties(octavo_cli PROPERTIES OUTPUT_NAME octavo)
target_include_directories(octavo_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(octavo_cli PRIVATE
  octavo::octavo CLI11::CLI11 indicators::indicators nlohmann_json::nlohmann_json)
# These are almost all templates that run once, and optimizing them is slow.
set_property(SOURCE command_line.cc flag_parser.cc progress_bar.cc PROPERTY COMPILE_OPTIONS -O0)
set_property(SOURCE flag_parser.cc PROPERTY COMPILE_DEFINITIONS
  OCTAVO_VERSION="${PROJECT_VERSION}")
octavo_compile_in_groups(octavo_cli)
