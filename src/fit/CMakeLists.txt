add_library(lockstep_fit STATIC check.c compare.c errors.c fingerprint.c fit.c pairs.c predict.c report.c
  schedule.c shifts.c survey.c terms.c weights.c)
target_link_libraries(lockstep_fit PUBLIC lockstep lockstep_potential lockstep_data PRIVATE PkgConfig::XXHASH)
