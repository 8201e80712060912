add_executable(lockstep_generator generator/main.c generator/harmonics.c generator/paths.c wigner.c)
target_link_libraries(lockstep_generator PRIVATE m)

set(harmonics ${CMAKE_CURRENT_BINARY_DIR}/generated_harmonics.c)
set(irreps ${harmonics} ${CMAKE_CURRENT_BINARY_DIR}/generated_couplings.c)
set(paths ${CMAKE_CURRENT_BINARY_DIR}/generated_paths.h)
add_custom_command(OUTPUT ${irreps} ${paths} COMMAND lockstep_generator ${irreps} ${paths} DEPENDS lockstep_generator)
add_custom_target(lockstep_generated DEPENDS ${irreps} ${paths})

include_directories(${CMAKE_CURRENT_BINARY_DIR})
# GCC's search for three-instruction patterns doubles the time that these take to compile, and finds nothing.
set_source_files_properties(cpu/kernels/paths_high.c cpu/kernels/paths_low.c PROPERTIES
  COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:--param=max-combine-insns=2>")
lockstep_kernels(potential kernels
  cpu/kernels/paths_high.c cpu/kernels/paths_low.c cpu/kernels/paths_looped.c
  cpu/kernels/dense.c cpu/kernels/fitting.c cpu/kernels/folding.c cpu/kernels/packing.c cpu/kernels/pointwise.c
  cpu/kernels/polynomial.c cpu/kernels/sparse.c cpu/kernels/spline.c
  DEPENDS lockstep_generated)

add_library(lockstep_potential STATIC ${irreps} ${kernels}
  committee.c consensus.c evaluator.c evaluator_memory.c footprint.c irreps_list.c model.c retype.c scratch.c spec.c
  wigner.c
  cpu/calls.c cpu/convolution.c cpu/convolver.c cpu/executor.c cpu/folding.c cpu/gradients.c cpu/groups.c cpu/pairs.c
  cpu/pair_tables.c cpu/strands.c cpu/stretches.c cpu/placement.c cpu/polynomial.c cpu/table.c cpu/two_body.c cpu/weight_calls.c
  device/binding.c device/calls.c device/convolution.c device/executor.c device/layout.c device/plan.c device/record.c
  device/evaluator.c device/ghosts.c device/blocks.c device/members.c device/room.c device/neighbours.c device/virials.c
  device/pair_tables.c device/results.c device/schedule.c device/source.c device/weights.c
  file/buffers.c file/calibration.c file/description.c file/history.c file/model_file.c
  geometry/flux.c geometry/geometry.c geometry/graph.c geometry/zbl.c
  networks/buffer_list.c networks/check.c networks/table.c
  networks/allegro/buffers.c networks/allegro/embedding.c networks/allegro/network.c networks/allegro/row.c
  networks/allegro/tensor_product.c networks/allegro/weights.c
  networks/mace/monomials.c networks/mace/layout.c networks/mace/network.c networks/mace/normed_mlp.c
  networks/mace/product.c networks/mace/radial.c networks/mace/row.c
  networks/nequip/buffers.c networks/nequip/features.c networks/nequip/layers.c networks/nequip/layout.c
  networks/nequip/network.c networks/nequip/row.c
  networks/sevennet/network.c networks/sevennet/row.c
  program/by_tensor.c program/call.c program/emitter.c program/features.c program/lean.c program/lower.c program/net.c program/passes.c
  program/routines.c
  radial/bessel.c radial/radial.c radial/spline_grid.c radial/table.c
  weights/chain.c weights/direct.c weights/equivariant.c weights/linear.c weights/mlp.c weights/weights.c)
lockstep_embed(lockstep_potential ${harmonics} ../base/simd_math.h program/shapes.h device/job.h
  formulas/activation.h formulas/basis.h formulas/chunk.h formulas/components.h formulas/pair.h formulas/path.h
  formulas/spline.h
  device/kernels/blocks.cl device/kernels/channels.cl device/kernels/convolutions.cl device/kernels/edge.cl device/kernels/flux.cl
  device/kernels/fours.cl device/kernels/geometry.cl
  device/kernels/join.cl device/kernels/lanes.cl device/kernels/path.cl device/kernels/polynomials.cl
  device/kernels/products.cl
  device/kernels/single_numbers.cl device/kernels/tables.cl device/kernels/task.cl
  ../atoms/grid.h ../atoms/separation.h device/lists.h device/kernels/graph.cl device/kernels/graph_rows.cl
  device/kernels/lists.cl device/kernels/search.cl device/kernels/virials.cl)
add_dependencies(lockstep_potential lockstep_generated)
target_link_libraries(lockstep_potential PUBLIC lockstep_atoms PRIVATE PkgConfig::JANSSON)
