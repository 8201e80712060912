add_library(lockstep_fit STATIC admit.c calibrate.c check.c cohesion.c compare.c contacts.c errors.c fingerprint.c fit.c
  free_atoms.c offsets.c pairs.c predict.c probe.c replay.c report.c schedule.c seen.c shifts.c survey.c terms.c weights.c
  device/budget.c device/comparer.c device/feeder.c device/feeders.c device/forecast.c device/needs.c device/units.c)
lockstep_embed(lockstep_fit ../engine/sum/limbs.h ../engine/metrics/bins.h ../potential/formulas/stress.h penalty.h
  device/tables.h device/compare.cl)
target_link_libraries(lockstep_fit PUBLIC lockstep lockstep_potential lockstep_data PRIVATE PkgConfig::XXHASH)
