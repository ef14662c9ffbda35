find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(MMT_DEPS REQUIRED IMPORTED_TARGET GLOBAL ${mmt_modules})
find_path(MMT_STB_INCLUDE stb_image.h PATH_SUFFIXES stb REQUIRED)
set(dependencies PkgConfig::MMT_DEPS Threads::Threads m ${CMAKE_DL_LIBS})
if(MMT_STATIC_PROGRAMS)
  set(program_dependencies -static ${MMT_DEPS_STATIC_LDFLAGS} Threads::Threads m ${CMAKE_DL_LIBS})
else()
  set(program_dependencies ${dependencies})
endif()

# A file named after an instruction set or a system is compiled for it, and only where it can run.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(FILTER sources EXCLUDE REGEX "avx(2|512)\\.c$")
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(FILTER sources EXCLUDE REGEX "neon\\.c$")
endif()
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "posix\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "windows\\.c$")
endif()
foreach(source IN LISTS sources)
  if(source MATCHES "avx2\\.c$")
    set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  elseif(source MATCHES "avx512\\.c$")
    set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
  endif()
endforeach()

# Compiled once for all three libraries. The options overrule a parent project's: its fast-math would change
# the numbers, objcopy can't edit its LTO objects, and without a build type nothing would be optimised.
add_library(mmt_objects OBJECT ${sources})
target_include_directories(mmt_objects PRIVATE ../include .)
target_include_directories(mmt_objects SYSTEM PRIVATE ${MMT_STB_INCLUDE})
target_link_libraries(mmt_objects PRIVATE ${dependencies})
target_compile_options(mmt_objects PRIVATE -fno-fast-math -ffp-contract=off -fno-math-errno -fno-lto
                                           $<$<CONFIG:>:-O3>)
target_compile_definitions(mmt_objects PRIVATE MMT_BUILDING)
set_target_properties(mmt_objects PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON
                                             UNITY_BUILD OFF)
set(objects $<TARGET_OBJECTS:mmt_objects>)

# The library with its insides showing, for the tools and tests.
add_library(mmt_internal STATIC EXCLUDE_FROM_ALL ${objects})
target_include_directories(mmt_internal PUBLIC ../include .)
target_include_directories(mmt_internal SYSTEM PUBLIC ${MMT_STB_INCLUDE})
target_link_libraries(mmt_internal PUBLIC ${program_dependencies})
target_compile_options(mmt_internal INTERFACE ${MMT_DEPS_CFLAGS})
target_compile_definitions(mmt_internal INTERFACE MMT_STATIC)

# Before 1.0, a minor version may change the ABI.
add_library(mmt_shared SHARED ${objects})
set_target_properties(mmt_shared PROPERTIES EXPORT_NAME mmt VERSION ${PROJECT_VERSION}
                                            SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Visibility means nothing in an archive, so the objects are joined into one whose hidden symbols are local.
# Its section groups go too, or the host's linker could drop a section that those symbols are in.
if(WIN32 OR APPLE) # these linkers can't do that
  add_library(mmt_static STATIC ${objects})
  target_compile_definitions(mmt_static INTERFACE MMT_STATIC)
else()
  set(joined ${CMAKE_CURRENT_BINARY_DIR}/mmt$<CONFIG>.o)
  add_custom_command(OUTPUT ${joined} DEPENDS mmt_objects ${objects} COMMAND_EXPAND_LISTS VERBATIM
                     COMMAND ${CMAKE_LINKER} -r -o ${joined} ${objects}
                     COMMAND ${CMAKE_OBJCOPY} --localize-hidden --remove-section=.group ${joined})
  add_library(mmt_static STATIC ${joined})
endif()
set_target_properties(mmt_static PROPERTIES EXPORT_NAME static LINKER_LANGUAGE C)

foreach(library mmt_shared mmt_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME mmt)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${dependencies})
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT MMT_INSTALL)
    set_target_properties(${library} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()

add_library(mmt::static ALIAS mmt_static)
if(BUILD_SHARED_LIBS)
  add_library(mmt::mmt ALIAS mmt_shared)
else()
  add_library(mmt::mmt ALIAS mmt_static)
endif()
