# Builds what release_0.1.0.tar.gz holds, once that is unpacked beside this file.
cmake_minimum_required(VERSION 4.4)
project(earlier_release CXX)
find_package(tapegrad 0.1 REQUIRED)
find_package(nlohmann_json REQUIRED)
enable_testing()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # with which GCC ignores a precompiled header

# With these four symbols defined, the library's own model files of those names stay out.
file(GLOB models models/*.cpp)
file(WRITE ${PROJECT_BINARY_DIR}/anchors.cpp "void tapegrad_model_mlp() {} void tapegrad_model_xor() {}
     void tapegrad_model_perceptron() {} void tapegrad_model_seeds() {}")
add_executable(command ${models} ${PROJECT_BINARY_DIR}/anchors.cpp)
link_libraries(tapegrad::tuned nlohmann_json::nlohmann_json)
add_compile_definitions(EXAMPLES_DIR="${PROJECT_SOURCE_DIR}/examples"
                        DEFAULT_WEIGHTS="${FIXTURES}/pytorch/float32.safetensors")
target_link_libraries(command PRIVATE tapegrad::command tapegrad::tuned)
target_precompile_headers(command PRIVATE <tapegrad/tapegrad.hpp>)

file(GLOB_RECURSE examples examples/*.cpp)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_precompile_headers(${name} REUSE_FROM command)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
