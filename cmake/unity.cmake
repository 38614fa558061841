# Compiles a target's files a few at a time, folder by folder. They share most of their headers and
# templates, so this more than halves a cold build. Names in anonymous namespaces must therefore be
# unique within a folder.
function(octavo_compile_in_groups target)
  if(NOT OCTAVO_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    # Highway includes a file once for each target, and the others bring macros or heavy headers.
    file(STRINGS ${source} needs_own_unit LIMIT_COUNT 1
      REGEX "^#include .(hwy/foreach_target|onnx_schema|boost/|dmlc/|CLI/|leptonica/)")
    if(NOT needs_own_unit)
      cmake_path(GET source PARENT_PATH folder)
      file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
      string(MAKE_C_IDENTIFIER ${folder} folder)
      math(EXPR count_${folder} "${count_${folder}} + 1")
      math(EXPR group "(${count_${folder}} - 1) / 12")
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${folder}_${group})
    endif()
  endforeach()
endfunction()
