# Chooses the CPU flags of the library (tuned_flags), and measures its vectors (vector_bytes).
include(CheckCXXCompilerFlag)
include(CheckCXXSymbolExists)
string(REGEX MATCH "x86_64|AMD64" is_x86 "${CMAKE_SYSTEM_PROCESSOR}")

set(arch ${TAPEGRAD_ARCH})
if(NOT arch AND CMAKE_CXX_FLAGS MATCHES ".*-march=([^ ]+)")
  set(arch ${CMAKE_MATCH_1})
elseif(NOT arch AND NOT CMAKE_CXX_FLAGS MATCHES "-mcpu=")
  check_cxx_compiler_flag(-march=native TAPEGRAD_HAS_NATIVE)
  if(TAPEGRAD_HAS_NATIVE AND NOT TAPEGRAD_PORTABLE AND NOT CMAKE_CROSSCOMPILING)
    set(arch native)
  elseif(is_x86)
    set(arch x86-64-v2)
  endif()
endif()

# Highway would otherwise fall back to SSSE3 on the x86-64 levels, which leave AES out.
set(tuned_flags -DHWY_DISABLE_PCLMUL_AES)
if(arch)
  list(APPEND tuned_flags -march=${arch})
endif()
if(arch AND is_x86 AND NOT CMAKE_CXX_FLAGS MATCHES "-mtune=")
  list(APPEND tuned_flags -mtune=generic)  # GCC guesses badly for a CPU that is newer than itself
endif()

function(tapegrad_measure_vectors)
  list(JOIN tuned_flags " " CMAKE_REQUIRED_FLAGS)
  set(CMAKE_REQUIRED_QUIET ON)
  set(vector_bytes 16 PARENT_SCOPE)
  set(macros __AVX2__ __AVX512VL__)
  set(widths 32 64)
  foreach(macro bytes IN ZIP_LISTS macros widths)
    unset(TAPEGRAD_PROBE CACHE)
    check_cxx_symbol_exists(${macro} "" TAPEGRAD_PROBE)
    if(TAPEGRAD_PROBE)
      set(vector_bytes ${bytes} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()
tapegrad_measure_vectors()

# A portable build has its kernels again for AVX2 and for AVX-512; see core/kernels/levels.hpp.
set(has_levels false)
if(TAPEGRAD_PORTABLE AND is_x86 AND vector_bytes EQUAL 16 AND CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
  set(has_levels true)
  set(vector_bytes 32)
endif()

function(tapegrad_add_levels target)
  set(sources core/kernels/copy.cpp core/kernels/factorise.cpp core/kernels/matmul.cpp
              core/kernels/noise.cpp core/kernels/patches.cpp core/kernels/reduce.cpp
              ops/built_in.cpp ops/moments.cpp)
  foreach(level 1 2)
    math(EXPR version "${level} + 2")
    set(objects ${target}_level${level})
    add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${sources})
    set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_features(${objects} PRIVATE cxx_std_23)
    target_include_directories(${objects} PRIVATE ${include_root})
    target_link_libraries(${objects} PRIVATE fmt::fmt hwy::hwy Eigen3::Eigen)
    target_compile_options(${objects} PRIVATE ${library_flags} -ffp-contract=off -fno-lto
                                              -march=x86-64-v${version} -DTAPEGRAD_LEVEL=${level})
    set(joined ${PROJECT_BINARY_DIR}/level${level}.o)
    add_custom_command(OUTPUT ${joined} DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
      COMMAND sh ${PROJECT_SOURCE_DIR}/.cmake/join_level.sh ${CMAKE_LINKER} ${CMAKE_NM} ${CMAKE_OBJCOPY}
              ${level} ${joined} $<TARGET_OBJECTS:${objects}> COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${joined})
  endforeach()
endfunction()
