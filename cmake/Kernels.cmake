# One kernel source, compiled for each instruction set and precision. src/base/isa.h lists the same sets.

set(LOCKSTEP_ISAS generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  list(APPEND LOCKSTEP_ISAS avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  list(APPEND LOCKSTEP_ISAS neon)
endif()
set(LOCKSTEP_FLAGS_avx2 -mavx2 -mfma)
set(LOCKSTEP_FLAGS_avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)

# A sanitizer finds nothing in code that cannot run. So there, the portable kernels, which compile far sooner,
# stand in for those of a set that this processor lacks.
set(LOCKSTEP_STAND_INS)
if(LOCKSTEP_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  set(feature_avx2 avx2)
  set(feature_avx512 avx512f)
  file(STRINGS /proc/cpuinfo features REGEX "^flags" LIMIT_COUNT 1)
  foreach(isa avx2 avx512)
    if(features AND NOT "${features} " MATCHES " ${feature_${isa}} ")
      list(APPEND LOCKSTEP_STAND_INS ${isa})
    endif()
  endforeach()
endif()

# lockstep_kernels(NAME OBJECTS SOURCE... [DEPENDS TARGET]) sets OBJECTS to the object files of every variant.
# The variants are the targets NAME_<isa>_f32 and NAME_<isa>_f64.
function(lockstep_kernels name objects)
  cmake_parse_arguments(ARG "" "DEPENDS" "" ${ARGN})
  set(files)
  foreach(isa ${LOCKSTEP_ISAS})
    set(instructions ${isa})
    if(isa IN_LIST LOCKSTEP_STAND_INS)
      set(instructions generic)
    endif()
    foreach(bits 32 64)
      set(variant ${name}_${isa}_f${bits})
      add_library(${variant} OBJECT ${ARG_UNPARSED_ARGUMENTS})
      if(ARG_DEPENDS)
        add_dependencies(${variant} ${ARG_DEPENDS})
      endif()
      target_compile_definitions(${variant} PRIVATE
        LS_TARGET=${isa} LS_BITS=${bits} LS_TARGET_HEADER="base/simd/${instructions}.h")
      target_compile_options(${variant} PRIVATE ${LOCKSTEP_FLAGS_${instructions}})
      if(isa IN_LIST LOCKSTEP_STAND_INS)
        target_compile_options(${variant} PRIVATE -O0 -fno-sanitize=all)
      endif()
      if(LOCKSTEP_FUZZ) # they parse nothing, and would take many minutes to compile
        target_compile_options(${variant} PRIVATE -O0 -fno-sanitize=all)
      endif()
      if(LOCKSTEP_SANITIZE)
        # These checks keep every vector temporary in memory, which takes a minute a file to compile.
        target_compile_options(${variant} PRIVATE
          -fno-sanitize-address-use-after-scope -fno-sanitize=null,alignment,object-size,pointer-overflow)
      endif()
      set_target_properties(${variant} PROPERTIES C_VISIBILITY_PRESET hidden)
      list(APPEND files $<TARGET_OBJECTS:${variant}>)
    endforeach()
  endforeach()
  set(${objects} ${files} PARENT_SCOPE)
endfunction()
