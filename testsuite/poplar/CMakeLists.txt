cmake_minimum_required(VERSION 3.20)
project(scaled_add CXX)

find_package(poplar REQUIRED)
find_program(POPC popc REQUIRED)
find_program(CODELET codelet REQUIRED)

set(KERNEL ${CMAKE_CURRENT_SOURCE_DIR}/scaled_add.vtx)
add_custom_command(OUTPUT scaled_add.S scaled_add.cpp DEPENDS ${KERNEL} DEPFILE scaled_add.d
  COMMAND ${CODELET} compile ${KERNEL} --traps -o scaled_add.S --depfile scaled_add.d
  COMMAND ${CODELET} compile ${KERNEL} --traps --emit cpp -o scaled_add.cpp)
# The IPU Model runs the `cpu` code, which is the class's `compute`.
add_custom_command(OUTPUT scaled_add.gp DEPENDS scaled_add.S scaled_add.cpp
  COMMAND ${POPC} -O3 --target cpu,ipu2 -o scaled_add.gp scaled_add.cpp scaled_add.S)
add_custom_target(codelets DEPENDS scaled_add.gp)

add_executable(host host.cpp)
add_dependencies(host codelets)
target_include_directories(host PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(host PRIVATE CODELETS="${CMAKE_CURRENT_BINARY_DIR}/scaled_add.gp")
target_link_libraries(host poplar)
