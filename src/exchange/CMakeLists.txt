add_library(lockstep_exchange STATIC
  checkpoint.c export.c modules.c nequip_file.c package.c package_spec.c pickle.c torch_read.c torch_write.c zip.c)
target_link_libraries(lockstep_exchange
  PUBLIC lockstep_config lockstep_potential PRIVATE PkgConfig::JANSSON PkgConfig::LIBARCHIVE)
