find_package(Threads REQUIRED)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash) # only its header

add_library(lockstep_device_parts OBJECT
  buffer.c cache.c cap.c choose.c cuda.c library.c nvrtc.c open.c opencl.c profile.c program.c queue.c recording.c
  self_test.c text.c)
lockstep_embed(lockstep_device_parts dialect.cl formula.cl self_test.cl ../elementary.c ../elementary.h)
target_include_directories(lockstep_device_parts PRIVATE ${XXHASH_INCLUDE_DIRS})

target_link_libraries(lockstep_base PRIVATE lockstep_device_parts Threads::Threads ${CMAKE_DL_LIBS})
