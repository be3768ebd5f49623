find_package(fmt 8 REQUIRED)
find_package(hwy 1.0.3 QUIET)  # Debian's 1.0.3 has a CMake file; Highway's own began with 1.0.4
if(NOT hwy_FOUND)
  message(FATAL_ERROR "Highway is needed: Debian's 1.0.3, or any 1.0.4 or later. "
                      "docs/installing.md says how to get it on an older system.")
endif()
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

# Links make <tapegrad/core/...> mean the same in the checkout as after installation.
set(include_root ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${include_root}/tapegrad)
foreach(entry core ops optim models tapegrad.hpp eigen.hpp)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${entry} ${include_root}/tapegrad/${entry} SYMBOLIC)
endforeach()
configure_file(.cmake/config.hpp.in ${include_root}/tapegrad/config.hpp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp ops/*.cpp optim/*.cpp models/*.cpp)
list(FILTER sources EXCLUDE REGEX "/models/(tools/command/)?[^/]*$")
add_library(tapegrad STATIC)
tapegrad_sources(tapegrad ${sources})

# A linker drops what nothing refers to, so each model file gets a symbol that the registry names.
file(GLOB model_files CONFIGURE_DEPENDS models/*.cpp)
set(anchors "")
foreach(model_file ${model_files})
  get_filename_component(stem ${model_file} NAME_WLE)
  string(MAKE_C_IDENTIFIER tapegrad_model_${stem} anchor)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/models/${stem}.cpp CONTENT
       "#include \"${model_file}\"  // NOLINT\nvoid ${anchor}() {}\n")
  target_sources(tapegrad PRIVATE ${PROJECT_BINARY_DIR}/models/${stem}.cpp)
  if(TAPEGRAD_SANITIZE)
    set_property(SOURCE ${PROJECT_BINARY_DIR}/models/${stem}.cpp PROPERTY COMPILE_OPTIONS ${light_flags})
  endif()
  string(APPEND anchors "  void ${anchor}();\n  ${anchor}();\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/model_anchors.cpp CONTENT
     "void tapegrad_link_model_files() {\n${anchors}}\n")
target_sources(tapegrad PRIVATE ${PROJECT_BINARY_DIR}/model_anchors.cpp)

add_library(tapegrad::tapegrad ALIAS tapegrad)
set_target_properties(tapegrad PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(tapegrad PUBLIC cxx_std_23)
set(library_flags ${tuned_flags} -fno-math-errno -fno-semantic-interposition -fno-tree-slp-vectorize)
if(is_x86 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC would clear small structs with `rep stos`, which takes longer than a small kernel.
  list(APPEND library_flags -mmemset-strategy=libcall:-1:noalign)
  # Defaults from -O2 up. Without them, a file at -O1 could not use the precompiled header.
  list(APPEND library_flags -munroll-only-small-loops -mvzeroupper)
endif()
target_compile_options(tapegrad PUBLIC -ffp-contract=off PRIVATE ${library_flags})
# Boost before 1.80 would use std::unary_function, which libc++ has dropped.
target_compile_definitions(tapegrad PRIVATE BOOST_NO_CXX98_FUNCTION_BASE=)
# A strict build does without, so that it notices a missing #include.
if(TAPEGRAD_QUICK_BUILD AND PROJECT_IS_TOP_LEVEL AND CMAKE_CXX_COMPILER_ID STREQUAL GNU
   AND NOT TAPEGRAD_STRICT AND NOT TAPEGRAD_SANITIZE)
  target_precompile_headers(tapegrad PRIVATE <tapegrad/core/parameter.hpp> <fmt/ranges.h>
                            <chrono> <complex> <filesystem> <map> <ranges>)
endif()
if(has_levels)
  tapegrad_add_levels(tapegrad)
endif()
target_include_directories(tapegrad PUBLIC $<BUILD_INTERFACE:${include_root}>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(tapegrad SYSTEM PRIVATE ${UTF8PROC_INCLUDE_DIR})
target_link_libraries(tapegrad PUBLIC fmt::fmt hwy::hwy Threads::Threads
                      PRIVATE ZLIB::ZLIB Iconv::Iconv ${UTF8PROC_LIBRARY}
                              $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:Eigen3::Eigen>
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

set_source_files_properties(core/files/data_dir.cpp PROPERTIES COMPILE_DEFINITIONS
                            TAPEGRAD_DEFAULT_DATA_DIR="${TAPEGRAD_DATA_DIR}")

# The library's own CPU flags, for programs that define ops and want them as fast as ours.
add_library(tapegrad_tuned INTERFACE)
add_library(tapegrad::tuned ALIAS tapegrad_tuned)
set_target_properties(tapegrad_tuned PROPERTIES EXPORT_NAME tuned)
target_compile_options(tapegrad_tuned INTERFACE ${tuned_flags} -fno-math-errno)
target_link_libraries(tapegrad_tuned INTERFACE tapegrad)
