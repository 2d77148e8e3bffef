cmake_minimum_required(VERSION 3.20)
project(gemm VERSION 1.0.0 DESCRIPTION "A small matrix multiplication library for NVIDIA GPUs" LANGUAGES CXX CUDA)

include(GNUInstallDirs)
option(BUILD_TESTING "Build the tests" OFF)
set(GEMM_TILE 16 CACHE STRING "The side of a thread block's tile")

add_library(gemm SHARED src/sgemm.cu)
target_compile_definitions(gemm PRIVATE GEMM_TILE=${GEMM_TILE})
target_include_directories(gemm PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(gemm PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

install(TARGETS gemm EXPORT gemm-config)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT gemm-config NAMESPACE gemm:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/gemm)

if(BUILD_TESTING)
  enable_testing()
  add_executable(arguments tests/arguments.cpp)
  target_link_libraries(arguments PRIVATE gemm)
  add_test(NAME arguments COMMAND arguments)
endif()
