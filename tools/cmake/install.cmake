# What `cmake --install` and `cpack` deliver. The installed tree can be moved as a whole.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS mmt_shared mmt_static EXPORT mmt INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/mmt TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs/ TYPE DOC)
install(DIRECTORY tools/demo DESTINATION ${CMAKE_INSTALL_DATADIR}/mmt)

if(MMT_BUILD_TOOLS)
  install(TARGETS mmt-embed mmt-predict mmt-inspect mmt-bench)
endif()

# The programs write their own manual pages, so they must be able to run here.
if(MMT_BUILD_TOOLS AND UNIX AND CMAKE_SYSTEM_NAME STREQUAL CMAKE_HOST_SYSTEM_NAME
   AND CMAKE_SYSTEM_PROCESSOR STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(script ${PROJECT_SOURCE_DIR}/tools/cmake/man_page.cmake)
  foreach(program mmt-embed mmt-predict mmt-inspect mmt-bench)
    set(page ${PROJECT_BINARY_DIR}/man/${program}.1)
    add_custom_command(OUTPUT ${page} DEPENDS ${program} ${script} VERBATIM
                       COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${program}> -DPAGE=${page} -P ${script})
    list(APPEND pages ${page})
  endforeach()
  add_custom_target(mmt_man_pages ALL DEPENDS ${pages})
  install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

# find_package(mmt)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mmt)
install(EXPORT mmt NAMESPACE mmt:: FILE mmt-targets.cmake DESTINATION ${package_dir})
configure_file(tools/cmake/mmt-config.cmake.in package/mmt-config.cmake @ONLY)
write_basic_package_version_file(package/mmt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/mmt-config.cmake
              ${PROJECT_BINARY_DIR}/package/mmt-config-version.cmake DESTINATION ${package_dir})

# pkg-config
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN MMT_DEPS_STATIC_LDFLAGS " " private_libraries)
configure_file(tools/cmake/mmt.pc.in package/mmt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/mmt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The .deb. dpkg-shlibdeps finds what is linked, but not what is opened at run time.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The libmmt authors")
  set(CPACK_PACKAGE_DESCRIPTION "A C library and programs that run image and text Transformers on the CPU.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_NAME libmmt)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libopenblas0 | libopenblas0-openmp | libopenblas0-serial")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libheif1, libtiff6")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS
      "libgif-dev, libjansson-dev, libjpeg-dev, libutf8proc-dev, libwebp-dev, zlib1g-dev")
  include(CPack)
endif()
