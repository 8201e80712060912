# What `cmake --install` delivers. Every path is relative, so the installed tree can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lockstep)
file(RELATIVE_PATH libraries_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set(libraries lockstep lockstep_inference lockstep_base)
set_target_properties(${libraries} PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN)
set_target_properties(lockstep_cli PROPERTIES INSTALL_RPATH $ORIGIN/${libraries_from_command})
# A library from conda, or from a cluster's modules, stays where the build found it.
set_target_properties(${libraries} lockstep_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(lockstep_base PROPERTIES EXPORT_NAME base)

install(TARGETS ${libraries} EXPORT lockstep INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS lockstep_cli)
install(DIRECTORY include/lockstep TYPE INCLUDE)
# The manual keeps its places, so that its links hold.
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)
install(FILES bench/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/bench)
# The pair style is source, since it must be compiled for the user's own LAMMPS.
install(DIRECTORY lammps DESTINATION ${CMAKE_INSTALL_DATADIR}/lockstep)

install(EXPORT lockstep NAMESPACE lockstep:: FILE lockstepConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(lockstepConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lockstepConfigVersion.cmake DESTINATION ${package_folder})

foreach(package lockstep lockstep_potential)
  configure_file(cmake/${package}.pc.in ${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

lockstep_bundle(${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_DOCDIR}/bundled)
