# What the Python wheel holds of the C build: the command and the libraries, side by side in lockstep/_bin.

set(libraries lockstep lockstep_inference lockstep_base)

# A wheel has no symbolic links, so each library is one file, named as its soname.
set_target_properties(${libraries} PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
# A library from conda, or from a cluster's modules, stays where the build found it.
set_target_properties(${libraries} lockstep_cli PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS ${libraries} lockstep_cli
  RUNTIME DESTINATION lockstep/_bin
  LIBRARY DESTINATION lockstep/_bin NAMELINK_SKIP)
install(DIRECTORY examples/ DESTINATION lockstep/_examples PATTERN __pycache__ EXCLUDE)

lockstep_bundle(lockstep/_bin lockstep/_bin ${SKBUILD_METADATA_DIR}/licenses/bundled)
