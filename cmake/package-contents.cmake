# CPack reads this once for each kind of package. The components are those of cmake/packaging.cmake.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(components static daemon debian)
else()
  set(components static usual)
endif()

list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_dir)
set(CPACK_INSTALL_CMAKE_PROJECTS "")
foreach(component ${components})
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_dir} ${CPACK_PACKAGE_NAME} ${component} /)
endforeach()
