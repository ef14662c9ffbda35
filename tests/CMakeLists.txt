find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(mmt_test_support STATIC ${support})
target_include_directories(mmt_test_support PUBLIC .)
target_link_libraries(mmt_test_support PUBLIC mmt_internal PkgConfig::CMOCKA)
target_compile_definitions(mmt_test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                   BIN_DIR="${PROJECT_BINARY_DIR}/bin")
# OpenBLAS, libheif and libtiff must be there, unless the tests are static or built for another machine.
target_compile_definitions(mmt_test_support PUBLIC HAS_LIBRARIES=$<NOT:$<OR:$<BOOL:${CMAKE_CROSSCOMPILING}>,$<BOOL:${MMT_STATIC_PROGRAMS}>>>)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# area/test_name.c becomes the program and test area_name, labelled with its area.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
if(WIN32 OR APPLE) # these two use Linux's shell tools and its C library's insides
  list(FILTER tests EXCLUDE REGEX "^(cli|host)/")
elseif(CMAKE_CROSSCOMPILING OR MMT_STATIC_PROGRAMS)
  list(FILTER tests EXCLUDE REGEX "^host/")
endif()
foreach(source IN LISTS tests)
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" name ${source})
  cmake_path(GET source PARENT_PATH area)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE mmt_test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS ${area} TIMEOUT 300)
endforeach()

add_executable(print_pixels parity/print_pixels.c)
target_link_libraries(print_pixels PRIVATE mmt_internal)

if(MMT_FUZZ)
  file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
  foreach(source IN LISTS fuzzers)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE mmt_test_support $<TARGET_NAME_IF_EXISTS:mmt_cli>)
    target_compile_options(${name} PRIVATE -Wno-missing-prototypes)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
