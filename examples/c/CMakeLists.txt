cmake_minimum_required(VERSION 3.16)
project(positions C)

find_package(Trunkline 0.1 REQUIRED)
add_executable(positions positions.c)
trunkline_idl(positions fleet.idl)
target_link_libraries(positions PRIVATE Trunkline::dds)
