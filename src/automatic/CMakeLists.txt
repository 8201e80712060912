add_library(lockstep_automatic STATIC
  automatic.c config_text.c files.c old_run.c pace.c profile.c recipe.c words.c)
target_link_libraries(lockstep_automatic PUBLIC lockstep_run)
