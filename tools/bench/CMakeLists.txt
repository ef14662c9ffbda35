
add_executable(mmt-bench-tokenize tokenize.c)
target_link_libraries(mmt-bench-tokenize PRIVATE mmt_internal)
