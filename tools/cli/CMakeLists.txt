file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(mmt_cli STATIC ${sources})
target_include_directories(mmt_cli PUBLIC ..)
target_link_libraries(mmt_cli PUBLIC mmt_internal)

foreach(name embed predict inspect)
  add_executable(mmt-${name} ${name}_main.c)
  target_link_libraries(mmt-${name} PRIVATE mmt_cli)
endforeach()
