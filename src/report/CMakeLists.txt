# The page carries its style sheet within it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/style.css)
file(READ page/style.css style HEX)
string(REGEX REPLACE "(..)" "0x\\1," style "${style}")
file(CONFIGURE OUTPUT style.inc CONTENT "${style}\n")

add_library(lockstep_report STATIC
  findings.c report.c
  gather/cloud.c gather/curves.c gather/data.c gather/dimers.c gather/effort.c gather/errors.c gather/gather.c
  gather/measure.c gather/predictions.c gather/settings.c gather/summary.c gather/uncertainty.c
  page/breakdown.c page/dimers.c page/headline.c page/learning.c page/page.c page/parity.c page/physics.c page/plot.c
  page/ranks.c page/sections.c page/settings.c page/uncertainty.c page/words.c page/worst.c)
target_include_directories(lockstep_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(lockstep_report PUBLIC lockstep_run PRIVATE PkgConfig::XXHASH)
