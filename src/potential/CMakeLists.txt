add_executable(lockstep_generator generator/main.c generator/harmonics.c generator/paths.c generator/wigner.c)
target_link_libraries(lockstep_generator PRIVATE m)

set(irreps ${CMAKE_CURRENT_BINARY_DIR}/generated_irreps.c)
set(paths ${CMAKE_CURRENT_BINARY_DIR}/generated_paths.h)
add_custom_command(OUTPUT ${irreps} ${paths} COMMAND lockstep_generator ${irreps} ${paths} DEPENDS lockstep_generator)
add_custom_target(lockstep_generated DEPENDS ${irreps} ${paths})

include_directories(${CMAKE_CURRENT_BINARY_DIR})
# GCC's search for three-instruction patterns doubles the time that these take to compile, and finds nothing.
set_source_files_properties(kernels/paths_high.c kernels/paths_low.c PROPERTIES
  COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:--param=max-combine-insns=2>")
lockstep_kernels(potential kernels
  kernels/paths_high.c kernels/paths_low.c kernels/paths_looped.c
  kernels/dense.c kernels/packing.c kernels/pointwise.c kernels/sparse.c kernels/spline.c
  DEPENDS lockstep_generated)

add_library(lockstep_potential STATIC ${irreps} ${kernels}
  chain.c direct.c evaluator.c geometry.c gradients.c graph.c linear.c mlp.c model.c operations.c scratch.c
  spec.c weights.c zbl.c
  allegro/blocks.c allegro/embedding.c allegro/embedding_weights.c allegro/network.c allegro/passes.c
  allegro/tensor_product.c allegro/two_body.c
  file/buffers.c file/description.c file/history.c file/model_file.c
  nequip/convolution.c nequip/equivariant.c nequip/layout.c nequip/network.c nequip/passes.c nequip/work.c
  networks/check.c networks/table.c networks/allegro/row.c networks/nequip/row.c
  radial/bessel.c radial/pairs.c radial/radial.c radial/spline_grid.c radial/table.c)
add_dependencies(lockstep_potential lockstep_generated)
target_link_libraries(lockstep_potential PUBLIC lockstep_atoms PRIVATE PkgConfig::JANSSON)
