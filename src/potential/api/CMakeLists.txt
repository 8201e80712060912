# liblockstep_potential.so. It hides the static parts that it is made of, and shares base with the engine.
add_library(lockstep_inference SHARED batch.c device.c domain.c energy_units.c host_list.c potential.c workspace.c)
target_link_libraries(lockstep_inference PUBLIC lockstep_base PRIVATE lockstep_import)
target_link_options(lockstep_inference PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(lockstep_inference PROPERTIES
  OUTPUT_NAME lockstep_potential EXPORT_NAME potential C_VISIBILITY_PRESET hidden)
