include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME stoker)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/stoker)

install(TARGETS stoker_loader stoker_stoker EXPORT stoker)
if(TARGET stoker_cli)
  install(TARGETS stoker_cli)
endif()
if(TARGET stoker_arrow)
  install(TARGETS stoker_arrow DESTINATION ${CMAKE_INSTALL_LIBDIR} OPTIONAL)
  install(FILES ${STOKER_PRIVATE_ARROW} DESTINATION ${CMAKE_INSTALL_LIBDIR}/stoker-arrow)
endif()
foreach(module remote mpi cuda nccl)
  # NVIDIA's are left out of the .deb, since Debian has none of the libraries that they need.
  string(REGEX REPLACE "remote|mpi" stoker component ${module})
  if(TARGET stoker_${module})
    install(TARGETS stoker_${module} DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${component} OPTIONAL)
  endif()
endforeach()

install(DIRECTORY ${STOKER_FOLDERS} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/stoker
        FILES_MATCHING PATTERN *.h
        REGEX "/(internal|architectures|kernels|cpu|cuda|remote|parallel|mpi|nccl|fusion|arrow|storage|tables|formats|codecs|pixels|transforms|loader.h|stoker.h)$" EXCLUDE)
install(FILES ${STOKER_UMBRELLA_HEADERS} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/stoker)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY apps/examples DESTINATION ${CMAKE_INSTALL_DOCDIR}/apps)

install(EXPORT stoker NAMESPACE stoker:: FILE stoker-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(stoker-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/stoker-config.cmake ${PROJECT_BINARY_DIR}/stoker-config-version.cmake
        DESTINATION ${package_dir})

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} stoker /)
set(CPACK_PACKAGE_CONTACT "Stoker maintainers")
set(CPACK_PACKAGE_DESCRIPTION
    "The stoker command, and the libraries and headers for find_package(stoker).")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, dataset-fashion-mnist")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libeigen3-dev)
include(CPack)
