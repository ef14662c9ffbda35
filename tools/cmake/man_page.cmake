# cmake -DPROGRAM=FILE -DPAGE=FILE -P man_page.cmake
# Writes a program's manual page from its own --help, so that each option is described once.
function(ask option result)
  execute_process(COMMAND ${PROGRAM} ${option} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

cmake_path(GET PROGRAM STEM name)
string(TOUPPER ${name} title)
ask(--help help)
ask(--help-settings settings)
if(NOT help MATCHES "^Usage: (.*)\n([A-Z][^\n]*)\n\nOptions:\n(.*)\nSettings, .*\nExamples:\n(.*)$")
  message(FATAL_ERROR "${name} --help lacks one of its usual parts")
endif()
string(REPLACE "\n       " "\n" usage "${CMAKE_MATCH_1}")
file(WRITE ${PAGE} ".TH ${title} 1 \"\" libmmt \"User Commands\"
.SH NAME
${name} \\- ${CMAKE_MATCH_2}
.SH SYNOPSIS
.nf
${usage}
.SH OPTIONS
.nf
${CMAKE_MATCH_3}.SH SETTINGS
These give what a model's tensors don't tell, and win over its files.
.PP
.nf
${settings}.SH EXAMPLES
.nf
${CMAKE_MATCH_4}.SH EXIT STATUS
0 means done, 1 failed, 2 bad usage, and 3 a batch in which some items failed.
.SH SEE ALSO
The manual is in share/doc/libmmt, under the folder where libmmt is installed.
")
