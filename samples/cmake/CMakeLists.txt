# A CUDA project whose global constructors launch kernels. Nothing in its sources knows of fatrt.
#   cmake -S samples/cmake -B out -DCMAKE_PREFIX_PATH=$PWD/build && cmake --build out && out/app
cmake_minimum_required(VERSION 3.18)
project(tables CXX CUDA)
option(USE_FATRT "Link through fatrt cc" ON)

add_library(squares STATIC square.cu squares.cu)
set_target_properties(squares PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

add_library(sums SHARED total.cpp sum.cu)

add_executable(app main.cu)
set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(app PRIVATE squares sums)

if(USE_FATRT)
  find_package(fatrt REQUIRED)
  fatrt_target(sums)
  fatrt_target(app)
endif()
