cmake_minimum_required(VERSION 3.18)
project(operations CXX)

find_package(CUDAToolkit REQUIRED)
find_package(NvidiaCutlass REQUIRED)

add_executable(operations operations.cpp)
target_link_libraries(operations PRIVATE nvidia::cutlass::library CUDA::cudart_static)
