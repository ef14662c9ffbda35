find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(MMT_DEPS REQUIRED IMPORTED_TARGET GLOBAL
                  libjpeg libwebp libwebpdemux minizip zlib jansson libutf8proc)
find_path(MMT_STB_INCLUDE stb_image.h PATH_SUFFIXES stb REQUIRED)

# A file named after an instruction set is compiled for it, and only where it can run.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(FILTER sources EXCLUDE REGEX "avx(2|512)\\.c$")
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(FILTER sources EXCLUDE REGEX "neon\\.c$")
endif()
foreach(source IN LISTS sources)
  if(source MATCHES "avx2\\.c$")
    set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  elseif(source MATCHES "avx512\\.c$")
    set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
  endif()
endforeach()

# The library with its insides showing, for the tools and tests.
add_library(mmt_internal STATIC ${sources})
target_include_directories(mmt_internal PUBLIC ../include .)
target_include_directories(mmt_internal SYSTEM PUBLIC ${MMT_STB_INCLUDE})
target_link_libraries(mmt_internal PUBLIC PkgConfig::MMT_DEPS Threads::Threads m ${CMAKE_DL_LIBS})
target_compile_options(mmt_internal PRIVATE -ffp-contract=off -fno-math-errno)
set_target_properties(mmt_internal PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
