add_library(lockstep_run STATIC
  import.c section_tuning.c
  convert.c convert_model.c trial.c reader.c compatibility.c plan.c
  section_callbacks.c section_loggers.c section_model.c section_module.c section_network.c
  section_optimizer.c section_schedule.c section_terms.c section_strategy.c section_trainer.c
  section_data.c section_downloads.c section_sources.c section_transforms.c
  section_fitting.c section_metric.c section_nequip_callbacks.c leak.c predictions.c shifts.c
  section_checkpoints.c claim.c outputs.c record.c resume.c weights_file.c
  batches.c folder.c identity.c loggers.c optimizers.c run.c sets.c summary.c)
target_compile_definitions(lockstep_run PUBLIC LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep_run PUBLIC lockstep_exchange lockstep_fit PkgConfig::JANSSON PRIVATE PkgConfig::XXHASH)
