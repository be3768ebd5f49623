# One libFuzzer program for each *_fuzzer.cpp. Run it with a scratch folder first, which it fills:
#   table_fuzzer SCRATCH tests/fuzz/seeds
# The seeds of npy and safetensors are in tests/fixtures/files, and of model in tests/fixtures/models.
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source ${fuzzers})
  get_filename_component(program ${source} NAME_WE)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE tapegrad)
  target_compile_options(${program} PRIVATE -fsanitize=fuzzer)
  target_link_options(${program} PRIVATE -fsanitize=fuzzer)
endforeach()
