# Chooses the CPU level of the kernels (tuned_flags) and measures its vectors (vector_bytes).
set(arch ${TAPEGRAD_ARCH})
if(NOT arch AND NOT TAPEGRAD_PORTABLE AND NOT CMAKE_CROSSCOMPILING)
  set(arch native)
elseif(NOT arch AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(arch x86-64-v2)
endif()

# Highway would otherwise fall back to SSSE3 on the x86-64 levels, which leave AES out.
set(tuned_flags -DHWY_DISABLE_PCLMUL_AES)
if(arch)
  # Generic tuning, because GCC guesses badly for a CPU that is newer than itself.
  list(APPEND tuned_flags -march=${arch} -mtune=generic)
endif()

execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${tuned_flags} -dM -E -x c++ /dev/null
                OUTPUT_VARIABLE cpu_macros COMMAND_ERROR_IS_FATAL ANY)
if(cpu_macros MATCHES "__AVX512VL__")
  set(vector_bytes 64)
elseif(cpu_macros MATCHES "__AVX2__")
  set(vector_bytes 32)
else()
  set(vector_bytes 16)
endif()
