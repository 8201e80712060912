add_library(lockstep_select STATIC batch.c landmarks.c select.c shortlist.c space.c)
target_link_libraries(lockstep_select PUBLIC lockstep_labels)
