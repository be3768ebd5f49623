# Tests from outside the checkout. Those that compile the library again are in rebuilds.sh.
function(add_script name script)
  add_test(NAME packaging_${name} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(packaging_${name} PROPERTIES LABELS packaging)
  # A consumer gets the compiler and the libraries that this build has.
  set(changes CXX=set:${CMAKE_CXX_COMPILER} CMAKE_GENERATOR=set:${CMAKE_GENERATOR})
  foreach(prefix ${CMAKE_PREFIX_PATH})
    list(APPEND changes CMAKE_PREFIX_PATH=path_list_append:${prefix}
                        PKG_CONFIG_PATH=path_list_append:${prefix}/lib/pkgconfig
                        LD_LIBRARY_PATH=path_list_append:${prefix}/lib)
  endforeach()
  set_property(TEST packaging_${name} PROPERTY ENVIRONMENT_MODIFICATION ${changes})
endfunction()

if(TAPEGRAD_INSTALL)
  foreach(way find_package pkg_config)
    add_script(${way} installed.sh ${way} ${PROJECT_BINARY_DIR} ${TAPEGRAD_DATA_DIR})
  endforeach()
endif()
if(TAPEGRAD_BUILD_EXAMPLES)
  add_script(seeds seeds.sh ${PROJECT_BINARY_DIR} ${TAPEGRAD_DATA_DIR} $<TARGET_FILE:example_tour>)
endif()
if(TAPEGRAD_MPI)
  add_script(mpi mpi.sh ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:tapegrad_cli>)
endif()
