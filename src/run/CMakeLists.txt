add_library(lockstep_run STATIC
  batches.c data_paths.c devices.c divergence.c hold_out.c labels.c leak.c open_model.c optimizers.c parent.c parent_unit.c
  quick_check.c replay.c run.c sets.c shifts.c training_data.c trial.c weights_file.c
  folder/claim.c folder/folder.c folder/identity.c folder/loggers.c folder/outputs.c folder/predictions.c
  folder/record.c folder/release.c folder/replacing.c folder/resume.c folder/summary.c
  old_config/convert.c old_config/converter.c old_config/data.c old_config/model.c old_config/training.c)
target_link_libraries(lockstep_run PUBLIC lockstep_plan lockstep_import lockstep_physics PkgConfig::JANSSON PRIVATE PkgConfig::XXHASH)
