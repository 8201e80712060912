pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
find_package(Threads REQUIRED)

# Shared, so that the engine and the potentials see one last error, one log handler and one ISA.
add_library(lockstep_base SHARED
  c_locale.c clock.c draft.c dtype.c elementary.c file.c installed.c isa.c log.c memory.c options.c paths.c printable.c process.c quota.c random.c safetensors.c
  status.c team.c text.c threads.c)
target_link_libraries(lockstep_base PUBLIC m PRIVATE Threads::Threads OpenMP::OpenMP_C PkgConfig::JANSSON)
