# Rules for `cmake --install`. There is one component per program, and the component `library`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

foreach(program eureka-registry eureka-operator eurekactl)
  # The .deb installs the compiler's C++ runtime in lib/eurekapeer. Without
  # BUILD_WITH_INSTALL_RPATH, CMake pads the RPATH with empty entries, which make the loader search
  # the working directory.
  set_target_properties(${program} PROPERTIES INSTALL_RPATH $ORIGIN/../lib/eurekapeer
                                              BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${program} COMPONENT ${program})
endforeach()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/eurekapeer)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/eurekapeer)

install(TARGETS client net protocol base common EXPORT eurekapeer-targets
        ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/eurekapeer INCLUDES DESTINATION ${headers})
install(DIRECTORY registry/base registry/client registry/net registry/protocol
        DESTINATION ${headers}/registry FILES_MATCHING PATTERN *.h PATTERN server EXCLUDE)
install(EXPORT eurekapeer-targets NAMESPACE eurekapeer:: DESTINATION ${package})
write_basic_package_version_file(eurekapeer-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/eurekapeer-config.cmake cmake/client-dependencies.cmake
              ${PROJECT_BINARY_DIR}/eurekapeer-config-version.cmake DESTINATION ${package})
