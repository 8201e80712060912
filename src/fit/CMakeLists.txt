add_library(lockstep_fit STATIC check.c compare.c errors.c fit.c pairs.c report.c survey.c terms.c)
target_link_libraries(lockstep_fit PUBLIC lockstep lockstep_potential lockstep_data)
