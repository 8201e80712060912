# Which symbols liblockstep_base exports. The other libraries hide all but their LS_API functions.

configure_file(cmake/base.map.in base.map @ONLY)
target_link_options(lockstep_base PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/base.map)
set_property(TARGET lockstep_base APPEND PROPERTY LINK_DEPENDS ${PROJECT_BINARY_DIR}/base.map)
