pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

add_library(lockstep_config STATIC
  comments.c compose.c inline.c interpolate.c load.c override.c phrases.c resolvers.c scalar.c secrets.c tree.c write.c)
target_link_libraries(lockstep_config PUBLIC lockstep_base PRIVATE PkgConfig::YAML)
