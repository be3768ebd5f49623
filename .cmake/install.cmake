include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tapegrad)
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/tapegrad)

install(TARGETS tapegrad tapegrad_tuned tapegrad_command EXPORT tapegrad)
install(TARGETS tapegrad_cli)
install(DIRECTORY core ops optim models DESTINATION ${header_dir} FILES_MATCHING PATTERN *.hpp)
install(FILES tapegrad.hpp eigen.hpp ${include_root}/tapegrad/config.hpp DESTINATION ${header_dir})
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
# The installed command looks here when the configured folder is gone.
install(FILES ${TAPEGRAD_DATA_DIR}/seeds_dataset.txt OPTIONAL
        DESTINATION ${CMAKE_INSTALL_DATADIR}/tapegrad)

install(EXPORT tapegrad NAMESPACE tapegrad:: FILE targets.cmake DESTINATION ${package_dir})
configure_file(.cmake/tapegrad-config.cmake.in tapegrad-config.cmake @ONLY)
write_basic_package_version_file(tapegrad-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tapegrad-config.cmake
              ${PROJECT_BINARY_DIR}/tapegrad-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH up_to_prefix /prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig /prefix)
list(JOIN tuned_flags " " tuned_text)
list(JOIN MPI_CXX_LIBRARIES " " mpi_text)
foreach(name tapegrad tapegrad-command)
  configure_file(.cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

# A package runs on other machines, so only a build that is not tuned to this one can make it.
if(PROJECT_IS_TOP_LEVEL AND NOT arch STREQUAL native)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The tapegrad authors")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libfmt-dev, libhwy-dev, libutf8proc-dev, zlib1g-dev")
  set(CPACK_STRIP_FILES ON)
  # The compiler's own runtime is newer than that of most systems.
  target_link_options(tapegrad_cli PRIVATE $<$<CXX_COMPILER_ID:GNU>:-static-libstdc++ -static-libgcc>)
  include(CPack)
endif()
