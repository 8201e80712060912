add_library(lockstep_exchange STATIC
  checkpoint.c export.c importer.c nequip_file.c
  mace/export.c mace/layers.c mace/modules.c mace/read.c mace/spec.c
  package/modules.c package/read.c package/spec.c
  sevennet/paths.c sevennet/read.c sevennet/settings.c sevennet/state.c
  torch/modules.c torch/read.c torch/write.c torch/zip.c)
lockstep_embed(lockstep_exchange mace/rebuild.py)
target_link_libraries(lockstep_exchange
  PUBLIC lockstep_config lockstep_pickle lockstep_potential PRIVATE PkgConfig::JANSSON PkgConfig::LIBARCHIVE)
