pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET GLOBAL libarchive)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

add_library(lockstep_data STATIC
  amend.c audit.c convert.c dataset.c formats.c guess.c keys.c mending.c meter.c overview.c
  placeholders.c records.c sample.c span.c span_numbers.c
  spellings.c split.c store.c store_format.c vetting.c weighing.c
  npz/npy.c npz/read.c npz/units.c
  xyz/compress.c xyz/gunzip.c xyz/header.c xyz/labels.c xyz/lines.c xyz/read.c xyz/search.c
  xyz/tags.c xyz/write.c)
target_compile_definitions(lockstep_data PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep_data PUBLIC lockstep_atoms PkgConfig::ZLIB PRIVATE PkgConfig::LIBARCHIVE PkgConfig::XXHASH)
