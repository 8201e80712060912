lockstep_kernels(engine_kernels kernel_objects sum/kernels.c optim/kernels.c)

# The unit tests link the parts directly, since the library exports only its public calls.
add_library(lockstep_engine_parts OBJECT
  options.c
  sum/accumulator.c sum/sum.c sum/wire.c
  world/environment.c world/members.c world/joining.c world/launcher.c world/raise.c world/shared.c world/stop.c
  world/collectives/collectives.c world/collectives/composite.c world/collectives/messages.c
  world/collectives/operators.c world/collectives/routes.c
  world/transport/bell.c world/transport/call.c world/transport/departure.c world/transport/pump.c
  world/transport/mpi.c world/transport/mpi_library.c world/transport/mpi_search.c
  world/transport/port.c world/transport/request.c
  world/watch/census.c world/watch/link.c world/watch/watch.c
  optim/curves.c optim/norm.c optim/optimizer.c optim/scaler.c optim/schedule.c optim/update.c
  metrics/statistics.c
  device/arena.c device/descent.c device/replica.c device/source.c device/terms.c
  strategy/flow.c strategy/gather.c strategy/layout.c strategy/reducer.c strategy/reduction.c strategy/registry.c
  strategy/settle.c
  checkpoint/folder.c checkpoint/listing.c checkpoint/manifest.c checkpoint/reader.c
  step/declare.c step/device_step.c step/devices.c step/engine.c step/engine_state.c step/extra_calls.c
  step/extras.c step/gradients.c step/group_tasks.c step/groups.c step/optimizers.c step/prepare.c step/start.c
  step/terms.c step/transfer.c
  step/weights.c
  trainer/create.c trainer/deal.c trainer/devices.c trainer/filename.c trainer/fit.c trainer/keeper.c
  trainer/monitors.c trainer/poll.c trainer/pooling.c trainer/queue.c trainer/rounds.c trainer/sampler.c
  trainer/saving.c trainer/statistics.c trainer/step.c trainer/threads.c trainer/trainer.c trainer/trainer_state.c
  trainer/units.c trainer/values.c trainer/workload.c
  trainer/logs/csv.c trainer/logs/events.c trainer/logs/log_file.c trainer/logs/logger.c trainer/logs/rows.c
  layers/batch.c layers/batch_norm.c layers/buffers.c layers/costs.c layers/declare.c layers/outputs.c layers/passes.c
  layers/runner.c layers/stages.c)
lockstep_embed(lockstep_engine_parts sum/digits.h optim/coefficients.h optim/formulas.h device/tables.h
  device/kernels/lanes.cl device/kernels/sum.cl device/kernels/descent.cl device/kernels/muon.cl
  device/kernels/entries.cl)
target_sources(lockstep_engine_parts INTERFACE ${kernel_objects})
set_target_properties(lockstep_engine_parts PROPERTIES C_VISIBILITY_PRESET hidden)
find_package(Threads REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
target_link_libraries(lockstep_engine_parts PUBLIC lockstep_base PRIVATE Threads::Threads PkgConfig::XXHASH ${CMAKE_DL_LIBS})

add_library(lockstep SHARED)
target_link_options(lockstep PRIVATE -Wl,-z,nodelete) # its handlers of exit and of signals outlive dlclose()
target_link_libraries(lockstep PUBLIC lockstep_base PRIVATE lockstep_engine_parts)
