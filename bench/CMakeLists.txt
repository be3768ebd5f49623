find_package(benchmark REQUIRED)
file(GLOB benchmarks CONFIGURE_DEPENDS *.cpp)
add_executable(tapegrad_bench ${benchmarks})
target_link_libraries(tapegrad_bench PRIVATE tapegrad::tuned benchmark::benchmark)

target_compile_definitions(tapegrad_bench PRIVATE BENCH_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

# The hand-written loops get everything that the compiler can do for them.
set_source_files_properties(hand_loops.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

# Peers in C and C++ are timed where they are installed.
foreach(peer fann adolc)
  find_library(${peer}_library ${peer})
  if(${peer}_library)
    target_sources(tapegrad_bench PRIVATE peers/${peer}.cpp)
    target_link_libraries(tapegrad_bench PRIVATE ${${peer}_library})
  endif()
endforeach()

find_path(CODIPACK_INCLUDE_DIR codi.hpp)
if(CODIPACK_INCLUDE_DIR)
  target_sources(tapegrad_bench PRIVATE peers/codipack.cpp)
  target_include_directories(tapegrad_bench SYSTEM PRIVATE ${CODIPACK_INCLUDE_DIR})
  set_source_files_properties(peers/codipack.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
endif()
