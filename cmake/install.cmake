include(CMakePackageConfigHelpers)

# A program built by an older compiler must load the C++ runtime that the library was built against.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so
  OUTPUT_VARIABLE cxx_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
find_library(OCTAVO_CXX_RUNTIME NAMES libstdc++.so.6 ${cxx_runtime} REQUIRED)
target_link_libraries(octavo INTERFACE $<INSTALL_INTERFACE:${OCTAVO_CXX_RUNTIME}>)
cmake_path(GET OCTAVO_CXX_RUNTIME PARENT_PATH runtime_folder)
# A linker with a system root of its own, as conda-forge's has, does not follow the library's search path.
target_link_options(octavo INTERFACE $<INSTALL_INTERFACE:LINKER:-rpath-link=${runtime_folder}>)

set(installed octavo)
if(TARGET octavo_cli)
  list(APPEND installed octavo_cli)
  install(TARGETS octavo_cli RUNTIME DESTINATION bin)
endif()
set_target_properties(${installed} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;${runtime_folder}")

install(TARGETS octavo EXPORT Octavo LIBRARY DESTINATION lib)
install(DIRECTORY include/octavo DESTINATION include)
# Under these names, find_package takes "octavo" in any letter case.
install(EXPORT Octavo NAMESPACE octavo:: FILE octavo-config.cmake DESTINATION lib/cmake/Octavo)
write_basic_package_version_file(octavo-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/octavo-config-version.cmake DESTINATION lib/cmake/Octavo)
configure_file(cmake/octavo.pc.in octavo.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/octavo.pc DESTINATION lib/pkgconfig)
