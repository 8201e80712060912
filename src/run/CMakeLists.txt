add_library(lockstep_run STATIC
  batches.c import.c leak.c optimizers.c run.c sets.c shifts.c trial.c weights_file.c
  automatic/automatic.c automatic/config_text.c automatic/pace.c automatic/profile.c automatic/recipe.c
  automatic/words.c
  folder/claim.c folder/folder.c folder/identity.c folder/loggers.c folder/outputs.c folder/predictions.c
  folder/record.c folder/resume.c folder/summary.c
  old_config/convert.c old_config/converter.c old_config/data.c old_config/model.c old_config/training.c
  plan/callbacks.c plan/checkpoints.c plan/compatibility.c plan/data.c plan/downloads.c plan/fitting.c
  plan/loggers.c plan/metric.c plan/model.c plan/module.c plan/nequip_callbacks.c plan/network.c
  plan/optimizer.c plan/plan.c plan/reader.c plan/schedule.c plan/sources.c plan/strategy.c plan/terms.c
  plan/trainer.c plan/transforms.c plan/tuning.c)
target_compile_definitions(lockstep_run PUBLIC LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep_run PUBLIC lockstep_exchange lockstep_fit PkgConfig::JANSSON PRIVATE PkgConfig::XXHASH)
