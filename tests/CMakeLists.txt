find_package(Catch2 REQUIRED)
if(Catch2_VERSION VERSION_LESS 3)
  add_library(test_main OBJECT support/main.cpp)
  target_link_libraries(test_main PUBLIC Catch2::Catch2)
  target_compile_options(test_main PRIVATE -O0)
else()
  add_library(test_main INTERFACE)
  target_link_libraries(test_main INTERFACE Catch2::Catch2WithMain)
endif()

tapegrad_headers(test_headers support/catch.hpp)
target_link_libraries(test_headers PRIVATE Catch2::Catch2)
target_compile_options(test_headers PRIVATE ${light_flags})

if(TAPEGRAD_SANITIZE)
  set(left_out ~[slow])  # long runs of code that other tests reach too
endif()

# One program for each folder: tests/core/plan/*.cpp become core_plan_tests.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
foreach(source ${test_sources})
  get_filename_component(folder ${source} DIRECTORY)
  string(REPLACE "/" "_" program ${folder}_tests)
  if(NOT TARGET ${program})
    add_executable(${program})
    target_link_libraries(${program} PRIVATE tapegrad::tuned test_main)
    target_include_directories(${program} PRIVATE .)
    target_compile_options(${program} PRIVATE ${light_flags})
    tapegrad_use_headers(${program} test_headers)
    target_compile_definitions(${program} PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
    if(folder MATCHES "^(models/(command|export|report)|docs)$")
      add_dependencies(${program} tapegrad_cli)
      target_compile_definitions(${program} PRIVATE TAPEGRAD_CLI="$<TARGET_FILE:tapegrad_cli>"
                                                    BUILD_DIR="${PROJECT_BINARY_DIR}")
    endif()
    add_test(NAME ${program} COMMAND ${program} ~[mutation]${left_out})
  endif()
  target_sources(${program} PRIVATE ${source})
endforeach()

target_link_libraries(ops_eigen_tests PRIVATE Eigen3::Eigen)
add_test(NAME mutation COMMAND ops_tests [mutation]) # slow, so the other builds leave it out

# The kernels' tests again, with the processor's level capped.
foreach(level sse4 avx2)
  if(has_levels)
    foreach(program ops_tests core_plan_tests)
      add_test(NAME ${program}_${level} COMMAND ${program} ~[mutation])
      set_tests_properties(${program}_${level} PROPERTIES ENVIRONMENT TAPEGRAD_CPU_LEVEL=${level})
    endforeach()
  endif()
endforeach()

if(NOT TAPEGRAD_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(packaging)
endif()
if(TAPEGRAD_SANITIZE MATCHES fuzzer)
  add_subdirectory(fuzz)
endif()
