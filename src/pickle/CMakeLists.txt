add_library(lockstep_pickle STATIC pickle.c)
target_link_libraries(lockstep_pickle PUBLIC lockstep_base)
