foreach(name ask search)
  add_executable(example-${name} ${name}.c)
  target_link_libraries(example-${name} PRIVATE mmt::mmt m)
endforeach()

if(MMT_BUILD_TESTS AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME examples COMMAND ${PROJECT_SOURCE_DIR}/tests/install/examples.sh ${PROJECT_BINARY_DIR}/bin)
  set_tests_properties(examples PROPERTIES LABELS cli)
endif()
