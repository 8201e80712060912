# What reads a config's model. It links no engine, since the library of inference opens nequip's checkpoints with it.
add_library(lockstep_model_plan STATIC compatibility.c full_models.c model.c network.c reader.c tuning.c)
target_link_libraries(lockstep_model_plan PUBLIC lockstep_config lockstep_potential)

add_library(lockstep_plan STATIC
  callbacks.c checkpoints.c data.c downloads.c fitting.c loggers.c metric.c module.c
  nequip_callbacks.c optimizer.c plan.c read.c reading.c schedule.c sources.c strategy.c terms.c trainer.c
  transforms.c)
target_compile_definitions(lockstep_plan PUBLIC LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep_plan PUBLIC lockstep_model_plan lockstep_fit)
