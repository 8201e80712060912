add_library(lockstep_atoms STATIC bins.c elements.c estimate.c frame.c gridding.c lattice.c neighbours.c pair_cache.c points.c
  skin.c units.c)
target_link_libraries(lockstep_atoms PUBLIC lockstep_base)
