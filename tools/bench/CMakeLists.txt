add_executable(mmt-bench bench_main.c stages.c)
target_link_libraries(mmt-bench PRIVATE mmt_cli)

# These two serve the side-by-side benchmark and the parity tests, and are not installed.
foreach(name picture tokenize)
  add_executable(mmt-bench-${name} ${name}.c)
  target_link_libraries(mmt-bench-${name} PRIVATE mmt_internal)
endforeach()
