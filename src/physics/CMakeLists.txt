add_library(lockstep_physics STATIC
  choice.c elastic.c eos.c holes.c hot_run.c json.c lab.c physics.c relax.c result.c structure.c verdict.c words.c)
target_link_libraries(lockstep_physics PUBLIC lockstep_labels PkgConfig::JANSSON)
