# lockstep_embed(TARGET FILE...) gives TARGET's sources the text of each FILE as a C string.
# For kernels/sum.cl, `#include "sum.cl.h"` defines `static const char sum_cl[]`: the file's name without its folder,
# with an underscore for each character that C does not allow. Call it in the folder that made TARGET.

if(CMAKE_SCRIPT_MODE_FILE) # the build runs this file to write one header
  get_filename_component(name ${TEXT} NAME)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${TEXT} bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  file(WRITE ${HEADER} "#pragma once\nstatic const char ${name}[] = {${bytes}0};\n")
  return()
endif()

function(lockstep_embed target)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_text)
  foreach(file ${ARGN})
    get_filename_component(text ${file} ABSOLUTE)
    get_filename_component(name ${file} NAME)
    add_custom_command(OUTPUT ${folder}/${name}.h
      COMMAND ${CMAKE_COMMAND} -DTEXT=${text} -DHEADER=${folder}/${name}.h -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${text} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    target_sources(${target} PRIVATE ${folder}/${name}.h)
  endforeach()
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
