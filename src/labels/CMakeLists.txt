add_library(lockstep_labels STATIC
  advice.c basis.c bonds.c check.c energy_slope.c evidence.c force_model.c regression.c excerpt.c stress_slope.c units.c
  offsets.c verdict.c wild.c)
target_link_libraries(lockstep_labels PUBLIC lockstep_fit)
