pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

add_library(lockstep_run STATIC
  reader.c compatibility.c plan.c
  section_callbacks.c section_data.c section_model.c section_module.c section_network.c
  section_optimizer.c section_schedule.c section_terms.c section_trainer.c
  folder.c identity.c optimizers.c run.c sets.c summary.c)
target_compile_definitions(lockstep_run PUBLIC LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep_run PUBLIC lockstep_config lockstep_fit PkgConfig::JANSSON PRIVATE PkgConfig::XXHASH)
