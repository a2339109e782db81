cmake_minimum_required(VERSION 3.10)
project(ring C CXX)
find_package(MPI REQUIRED)

add_executable(ring ring.c)
target_link_libraries(ring MPI::MPI_C)

configure_file(ring.c ring.cpp COPYONLY)
add_executable(ring++ ${CMAKE_BINARY_DIR}/ring.cpp)
target_link_libraries(ring++ MPI::MPI_CXX)
