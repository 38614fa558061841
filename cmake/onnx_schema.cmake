# ONNX's messages, generated from its own schema under Octavo's namespace and for protobuf's lite
# runtime. ONNX's ready-made library registers them globally instead, and protobuf aborts a process
# in which that happens twice, as it does after `import onnx`.

find_package(Protobuf CONFIG REQUIRED)
file(GLOB schema_hints ${Protobuf_DIR}/../../python3*/site-packages)
find_file(ONNX_SCHEMA onnx-ml.proto HINTS ${schema_hints} PATH_SUFFIXES onnx REQUIRED)
get_target_property(protoc protobuf::protoc LOCATION)

set(schema_folder ${PROJECT_BINARY_DIR}/generated)
file(READ ${ONNX_SCHEMA} schema)
string(REPLACE "package onnx;" "package octavo.onnx;" schema "${schema}")
file(CONFIGURE OUTPUT ${schema_folder}/onnx_schema.proto CONTENT "${schema}" @ONLY)
# While configuring, so that linters find the header without a build.
if(${schema_folder}/onnx_schema.proto IS_NEWER_THAN ${schema_folder}/onnx_schema.pb.cc)
  execute_process(COMMAND ${protoc} --cpp_out=lite:. onnx_schema.proto
    WORKING_DIRECTORY ${schema_folder} COMMAND_ERROR_IS_FATAL ANY)
endif()

add_library(onnx_schema STATIC ${schema_folder}/onnx_schema.pb.cc)
target_include_directories(onnx_schema SYSTEM PUBLIC ${schema_folder})
target_link_libraries(onnx_schema PUBLIC protobuf::libprotobuf-lite)
target_compile_options(onnx_schema PRIVATE -O1 -w)
