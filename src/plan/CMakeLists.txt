add_library(lockstep_plan STATIC
  callbacks.c checkpoints.c compatibility.c data.c downloads.c fitting.c full_models.c loggers.c metric.c model.c module.c
  nequip_callbacks.c network.c optimizer.c plan.c read.c reader.c reading.c schedule.c sources.c strategy.c terms.c trainer.c
  transforms.c tuning.c)
target_compile_definitions(lockstep_plan PUBLIC LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep_plan PUBLIC lockstep_config lockstep_fit)
