# Each file is one program, and a test: it fails if it does not show what it says.
file(GLOB_RECURSE examples CONFIGURE_DEPENDS *.cpp)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE tapegrad::tuned)
  target_compile_definitions(example_${name} PRIVATE EXAMPLES_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS example)
endforeach()
target_compile_definitions(example_fine_tune PRIVATE
  DEFAULT_WEIGHTS="${PROJECT_SOURCE_DIR}/tests/fixtures/pytorch/float32.safetensors")
target_link_libraries(example_published_run PRIVATE nlohmann_json::nlohmann_json)
