set(LOCKSTEP_MPI AUTO CACHE STRING "Build the MPI transport: ON, OFF, or AUTO to use MPI if it is found")

if(LOCKSTEP_MPI)
  # FindMPI alone takes the first mpiexec that it meets, which may belong to another MPI than the user's mpicc.
  find_program(MPI_C_COMPILER mpicc NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH NO_CMAKE_SYSTEM_PATH)
  if(MPI_C_COMPILER)
    get_filename_component(mpi_folder ${MPI_C_COMPILER} DIRECTORY)
    get_filename_component(mpi_wrapper ${MPI_C_COMPILER} NAME)
    string(REPLACE mpicc mpiexec mpi_launcher ${mpi_wrapper})
    find_program(MPIEXEC_EXECUTABLE ${mpi_launcher} PATHS ${mpi_folder} NO_DEFAULT_PATH)
  else()
    unset(MPI_C_COMPILER CACHE)
  endif()
  if(LOCKSTEP_MPI STREQUAL "AUTO")
    find_package(MPI COMPONENTS C)
  else()
    find_package(MPI REQUIRED COMPONENTS C)
  endif()
endif()

lockstep_kernels(engine_kernels kernel_objects sum/kernels.c optim/kernels.c)

# The unit tests link the parts directly, since the library exports only its public calls.
add_library(lockstep_engine_parts OBJECT
  options.c
  sum/accumulator.c sum/sum.c sum/wire.c
  world/bell.c world/call.c world/collectives.c world/composite.c world/environment.c world/group.c
  world/messages.c world/operators.c world/port.c world/progress.c world/request.c world/routes.c world/shared.c
  world/census.c world/departure.c world/link.c world/stop.c world/watch.c world/world.c
  optim/curves.c optim/norm.c optim/optimizer.c optim/schedule.c optim/update.c
  train/logs/csv.c train/logs/events.c train/logs/log_file.c train/logs/logger.c train/logs/rows.c train/optimizers.c
  metrics/statistics.c
  strategy/flow.c strategy/gather.c strategy/layout.c strategy/reduction.c strategy/registry.c strategy/settle.c
  optim/scaler.c train/start.c train/terms.c train/weights.c
  train/deal.c train/declare.c train/engine.c train/fit.c train/gradients.c train/monitors.c
  train/sampler.c train/statistics.c train/trainer.c train/job.c train/units.c train/values.c)
target_sources(lockstep_engine_parts PRIVATE
  train/layers/batch.c train/layers/batch_norm.c train/layers/buffers.c train/layers/costs.c train/layers/declare.c
  train/layers/outputs.c train/layers/passes.c train/layers/stages.c)
target_sources(lockstep_engine_parts PRIVATE strategy/reducer.c)
target_sources(lockstep_engine_parts PRIVATE
  train/poll.c train/step.c train/checkpoint/carried.c train/checkpoint/engine_state.c train/checkpoint/filename.c
  train/checkpoint/folder.c train/checkpoint/keeper.c train/checkpoint/manifest.c train/checkpoint/reader.c
  train/checkpoint/saving.c train/checkpoint/trainer_state.c train/checkpoint/transfer.c)
target_sources(lockstep_engine_parts INTERFACE ${kernel_objects})
set_target_properties(lockstep_engine_parts PROPERTIES C_VISIBILITY_PRESET hidden)
find_package(Threads REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
target_link_libraries(lockstep_engine_parts PUBLIC lockstep_base PRIVATE Threads::Threads PkgConfig::XXHASH)

add_library(lockstep SHARED)
target_link_options(lockstep PRIVATE -Wl,-z,nodelete) # its handlers of exit and of signals outlive dlclose()
target_link_libraries(lockstep PUBLIC lockstep_base PRIVATE lockstep_engine_parts)

# LOCKSTEP_HAS_MPI tells the rest of the build whether MPIEXEC_EXECUTABLE can start ranks of this library.
if(LOCKSTEP_MPI AND MPI_C_FOUND)
  set(LOCKSTEP_HAS_MPI ON CACHE INTERNAL "")
  target_sources(lockstep_engine_parts PRIVATE world/mpi.c)
  target_link_libraries(lockstep_engine_parts PRIVATE MPI::MPI_C)
else()
  set(LOCKSTEP_HAS_MPI OFF CACHE INTERNAL "")
  target_sources(lockstep_engine_parts PRIVATE world/no_mpi.c)
  message(STATUS "Building without MPI: Lockstep will train on threads only")
endif()
