# Most of a file's compile time goes on its headers, so files share that work. With
# TAPEGRAD_QUICK_BUILD off, each is compiled by itself, as clang-tidy and editors expect.

# Code whose speed nobody waits for is optimised little, and not at all under a sanitizer.
set(light_flags -O1)
set(cold_code
    "core/(check|files)/"
    "models/kit/(arrays|check_model|cross_validation|estimator_state|model|model_file|penalties|recipe|tune)\\."
    "models/kit/tables/schema\\."
    "models/tools/")
if(TAPEGRAD_SANITIZE)
  set(light_flags -O0)
  list(APPEND cold_code "models/kit/" "kernels/factorise" "ops/layers/")
endif()
# Kernels keep an inlining budget of their own, and the others have flags or a main() of their own.
set(lone_code "core/kernels/(copy|factorise|matmul|reduce)\\." "ops/built_in\\." "/(data_dir|main|ranks)\\.")
list(JOIN cold_code "|" cold_code)
list(JOIN lone_code "|" lone_code)

# Adds files to a target. Those of one folder are compiled as one, so their local names must differ.
function(tapegrad_sources target)
  foreach(source ${ARGN})
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    set(unit ${source})
    if(TAPEGRAD_QUICK_BUILD AND NOT path MATCHES ${lone_code})
      get_filename_component(group ${path} DIRECTORY)
      if(TAPEGRAD_SANITIZE AND NOT path MATCHES "/(command/|threads\\.)")  # fewer files still
        string(REGEX MATCH "^(core|op|models/[a-z]+)" group ${path})
      endif()
      if(path MATCHES ${cold_code})
        string(APPEND group _cold)
      endif()
      string(MAKE_C_IDENTIFIER ${group} group)
      set(unit ${PROJECT_BINARY_DIR}/unity/${group}.cpp)
      list(APPEND groups ${group})
      string(APPEND text_of_${group} "#include <tapegrad/${path}>\n")
    endif()
    if(path MATCHES ${cold_code})
      set_property(SOURCE ${unit} PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:${light_flags}>)
    endif()
    if(path MATCHES ${lone_code})
      set_property(SOURCE ${unit} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    endif()
    target_sources(${target} PRIVATE ${unit})
  endforeach()
  list(REMOVE_DUPLICATES groups)
  foreach(group ${groups})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/unity/${group}.cpp CONTENT "${text_of_${group}}")
  endforeach()
endfunction()

# A target of precompiled headers, for programs that link tapegrad::tuned.
function(tapegrad_headers name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/unity/empty.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/unity/empty.cpp)
  target_link_libraries(${name} PUBLIC tapegrad::tuned)
  target_precompile_headers(${name} PRIVATE <tapegrad/tapegrad.hpp> <fmt/ranges.h> ${ARGN})
endfunction()

function(tapegrad_use_headers target name)
  if(TAPEGRAD_QUICK_BUILD)
    target_precompile_headers(${target} REUSE_FROM ${name})
    # In a precompiled header, GCC forgets the pragmas that silence these in its own intrinsics.
    target_compile_options(${target} PRIVATE
      $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
  endif()
endfunction()
