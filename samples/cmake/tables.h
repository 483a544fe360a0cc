// Declares the functions that the project's files share.
#ifndef TABLES_H
#define TABLES_H

#ifdef __CUDACC__
__device__ int square(int value);
#endif

// Each of these runs on the GPU, and gives minus the CUDA error if it cannot.
int sum_of_squares(int count) noexcept;
int sum_up_to(int count) noexcept;

// sum_up_to(100), from when the library was loaded.
extern const int total;

#endif
