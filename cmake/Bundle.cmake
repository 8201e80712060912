# The last step of installing a wheel or an archive that scripts/portable.sh builds. See scripts/bundle.py.

set(LOCKSTEP_PORTABLE "" CACHE PATH "The environments from which to bundle libraries, or empty to bundle none")

# lockstep_bundle(COMMAND_FOLDER LIBRARY_FOLDER LICENCE_FOLDER), which are absolute or under the prefix.
function(lockstep_bundle command_folder library_folder licence_folder)
  if(LOCKSTEP_PORTABLE)
    install(CODE "execute_process(
      COMMAND [[${LOCKSTEP_PORTABLE}/tools/bin/python]] [[${PROJECT_SOURCE_DIR}/scripts/bundle.py]]
        [[${LOCKSTEP_PORTABLE}/tools]] [[${LOCKSTEP_PORTABLE}/libraries]]
        [[${command_folder}/lockstep]] [[${library_folder}]] [[${licence_folder}]]
      WORKING_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\" COMMAND_ERROR_IS_FATAL ANY)")
  endif()
endfunction()
