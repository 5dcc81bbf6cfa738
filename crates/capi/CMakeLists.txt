# Builds the C library and the trunkline program with cargo, and installs them with the header and a CMake package.
cmake_minimum_required(VERSION 3.16)
file(STRINGS ${CMAKE_CURRENT_SOURCE_DIR}/../../Cargo.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(Trunkline VERSION ${version} LANGUAGES C)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(TRUNKLINE_BUILT "" CACHE PATH "A directory in which cargo has built the library and the program already")
set(built ${TRUNKLINE_BUILT})
if(NOT built)
  find_program(CARGO cargo HINTS $ENV{HOME}/.cargo/bin)
  set(built ${CMAKE_CURRENT_BINARY_DIR}/cargo/release)
  add_custom_target(cargo ALL
    COMMAND ${CARGO} build --locked --release -p trunkline-capi -p trunkline --target-dir ${CMAKE_CURRENT_BINARY_DIR}/cargo
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} USES_TERMINAL VERBATIM)
endif()

set(library libtrunkline_c.so)
set(soname ${library}.1)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Trunkline)
file(CREATE_LINK ${soname} ${CMAKE_CURRENT_BINARY_DIR}/${library} SYMBOLIC)
configure_package_config_file(cmake/TrunklineConfig.cmake.in TrunklineConfig.cmake INSTALL_DESTINATION ${package}
  PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(TrunklineConfigVersion.cmake COMPATIBILITY SameMajorVersion)
file(RELATIVE_PATH include_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/trunkline.pc.in trunkline.pc @ONLY)

install(PROGRAMS ${built}/trunkline TYPE BIN)
install(PROGRAMS ${built}/${library} TYPE LIB RENAME ${soname})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${library} TYPE LIB)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/TrunklineConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/TrunklineConfigVersion.cmake
  DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/trunkline.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
