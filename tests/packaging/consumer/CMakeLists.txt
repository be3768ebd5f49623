# A project outside tapegrad. It takes the library from a git URL, a checkout or an installation.
cmake_minimum_required(VERSION 4.4)
project(consumer CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tapegrad GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(tapegrad)
elseif(CHECKOUT)
  add_subdirectory(${CHECKOUT} tapegrad-build)
else()
  find_package(tapegrad 0.2 REQUIRED)
endif()

add_executable(train train.cpp)
target_link_libraries(train PRIVATE tapegrad::tapegrad)

add_executable(my_command parity.cpp)
target_link_libraries(my_command PRIVATE tapegrad::command tapegrad::tuned)
