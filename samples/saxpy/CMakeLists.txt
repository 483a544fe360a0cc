# A project that embeds one kernel for NVIDIA, AMD and the host.
#   cmake -S samples/saxpy -B out && cmake --build out && out/saxpy
cmake_minimum_required(VERSION 3.18)
project(saxpy C)
find_package(fatrt 0.1 REQUIRED)

# Host kernels need the headers, but not the library.
add_library(saxpy_host MODULE saxpy_host.c)
target_link_libraries(saxpy_host PRIVATE fatrt::headers)

add_executable(saxpy main.c)
target_link_libraries(saxpy PRIVATE fatrt::fatrt)
fatrt_embed(saxpy NAME saxpy IMAGES saxpy.ptx saxpy.hipfb saxpy_host)
