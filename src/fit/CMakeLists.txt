add_library(lockstep_fit STATIC check.c cohesion.c compare.c errors.c fingerprint.c fit.c free_atoms.c pairs.c
  predict.c probe.c report.c schedule.c seen.c shifts.c survey.c terms.c weights.c)
target_link_libraries(lockstep_fit PUBLIC lockstep lockstep_potential lockstep_data PRIVATE PkgConfig::XXHASH)
