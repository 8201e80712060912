pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET GLOBAL libarchive)

add_library(lockstep_data STATIC
  dataset.c gzip_check.c keys.c lines.c records.c span.c spellings.c split.c
  xyz_header.c xyz_labels.c xyz_read.c xyz_write.c)
target_link_libraries(lockstep_data PUBLIC lockstep_atoms PRIVATE PkgConfig::LIBARCHIVE)
