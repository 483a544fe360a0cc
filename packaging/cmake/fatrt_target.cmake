# fatrt_target(TARGET [EARLY_INIT])
#
# Links a program, a shared library or a module through `fatrt cc`.

function(fatrt_target target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "EARLY_INIT" "" "")
  if(ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "fatrt_target takes a target and EARLY_INIT, not: ${ARG_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "fatrt_target: there is no target \"${target}\"")
  endif()
  get_target_property(type "${target}" TYPE)
  if(NOT type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    message(WARNING "fatrt_target: ${target} is not linked, so this does nothing. Call it on the "
                    "programs and shared libraries that use ${target}.")
    return()
  endif()

  # CMake 3.25 ignores CUDA_LINKER_LAUNCHER. This property covers every language, and hides the
  # directory's and the global one, so a launcher that was set goes in front.
  get_property(launcher TARGET "${target}" PROPERTY RULE_LAUNCH_LINK)
  if(NOT launcher)
    get_property(launcher DIRECTORY PROPERTY RULE_LAUNCH_LINK)
  endif()
  if(NOT launcher)
    get_property(launcher GLOBAL PROPERTY RULE_LAUNCH_LINK)
  endif()
  # The launcher is text for a shell, and with Ninja for its build file first.
  string(REGEX REPLACE "[\"$`\\]" "\\\\\\0" program "${FATRT_EXECUTABLE}")
  if(CMAKE_GENERATOR MATCHES "Ninja")
    string(REPLACE "$" "$$" program "${program}")
  endif()
  set(ours "\"${program}\" cc")
  string(FIND "${launcher}" "${ours}" earlier_call)
  if(earlier_call EQUAL -1)
    string(STRIP "${launcher} ${ours}" launcher)
  endif()
  if(ARG_EARLY_INIT)
    string(APPEND launcher " --early-init")
  endif()
  set_property(TARGET "${target}" PROPERTY RULE_LAUNCH_LINK "${launcher}")
endfunction()
