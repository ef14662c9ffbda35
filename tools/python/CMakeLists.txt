# The wheel holds the package and its own copy of the shared library.
cmake_minimum_required(VERSION 3.21)
project(libmmt_python LANGUAGES C)

add_subdirectory(../.. libmmt)
set_target_properties(mmt_shared PROPERTIES EXCLUDE_FROM_ALL OFF)
set_property(TARGET mmt_shared PROPERTY VERSION)
set_property(TARGET mmt_shared PROPERTY SOVERSION)
install(TARGETS mmt_shared DESTINATION mmt)
install(FILES ../../LICENSE DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
