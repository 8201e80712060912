pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET GLOBAL libarchive)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET GLOBAL expat)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3)

add_library(lockstep_data STATIC
  amend.c audit.c convert.c copies.c dataset.c formats.c guess.c keys.c mending.c meter.c overview.c
  placeholders.c records.c sample.c span.c span_numbers.c
  spellings.c split.c store.c store_format.c stream.c vetting.c weighing.c whole_frame.c
  collection/files.c collection/list.c collection/parts.c collection/operands.c collection/read.c collection/sift.c
  containers/ase_json.c containers/deepmd.c containers/keyed.c containers/lmdb.c containers/lmdb_check.c
  containers/nequip_frame.c containers/plain_file.c containers/sqlite.c containers/trajectory.c
  dft/cp2k.c dft/cp2k_files.c dft/cp2k_setting.c dft/outcar.c dft/pw.c dft/steps.c dft/vasp.c dft/vasprun.c
  lammps/atoms.c lammps/dump.c
  npz/npy.c npz/read.c npz/units.c
  xyz/compress.c xyz/gunzip.c xyz/header.c xyz/labels.c xyz/lines.c xyz/read.c xyz/search.c
  xyz/put.c xyz/tags.c xyz/write.c xyz/write_frame.c)
target_compile_definitions(lockstep_data PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_include_directories(lockstep_data SYSTEM PRIVATE ${LMDB_INCLUDE_DIR})
target_link_libraries(lockstep_data PUBLIC lockstep_atoms PkgConfig::ZLIB
  PRIVATE lockstep_pickle PkgConfig::EXPAT PkgConfig::JANSSON PkgConfig::LIBARCHIVE PkgConfig::SQLITE PkgConfig::XXHASH ${LMDB_LIBRARY})

# iconv is in the C library. But where GNU's libiconv lies beside the libraries above, as in conda, its header comes first.
find_library(ICONV_LIBRARY iconv HINTS ${LIBARCHIVE_LIBDIR} ${EXPAT_LIBDIR} ${JANSSON_LIBDIR} ${SQLITE_LIBDIR} ${XXHASH_LIBDIR})
if(ICONV_LIBRARY)
  target_link_libraries(lockstep_data PRIVATE ${ICONV_LIBRARY})
endif()
