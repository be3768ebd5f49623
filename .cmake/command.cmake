# tapegrad::command is the whole command, main() included. Link model files of your own with it.
find_package(CLI11 2 REQUIRED)
file(GLOB command_sources CONFIGURE_DEPENDS models/tools/command/*.cpp)
add_library(tapegrad_command STATIC)
tapegrad_sources(tapegrad_command ${command_sources})
add_library(tapegrad::command ALIAS tapegrad_command)
set_target_properties(tapegrad_command PROPERTIES EXPORT_NAME command POSITION_INDEPENDENT_CODE ON)
target_link_libraries(tapegrad_command PUBLIC tapegrad
                      PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

if(TAPEGRAD_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
  target_link_libraries(tapegrad_command PRIVATE MPI::MPI_CXX)
  set_property(SOURCE models/tools/command/ranks.cpp PROPERTY COMPILE_DEFINITIONS TAPEGRAD_MPI)
endif()

add_executable(tapegrad_cli models/tools/command/main.cpp)
set_target_properties(tapegrad_cli PROPERTIES OUTPUT_NAME tapegrad)
target_link_libraries(tapegrad_cli PRIVATE tapegrad_command)
