# Which exported symbols are private. But for base, a library hides all that is not LS_API.

foreach(library lockstep_base lockstep)
  configure_file(cmake/${library}.map.in ${library}.map @ONLY)
  target_link_options(${library} PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/${library}.map)
  set_property(TARGET ${library} APPEND PROPERTY LINK_DEPENDS ${PROJECT_BINARY_DIR}/${library}.map)
endforeach()
