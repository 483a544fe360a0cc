// A kernel template, and the two instances of it that main.cpp launches.
#include "line.h"

namespace math {

template <class T> __global__ void apply(T *values, unsigned count, Line<T> line) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = line.slope * values[i] + line.offset;
}

template __global__ void apply(int *, unsigned, Line<int>);
template __global__ void apply(double *, unsigned, Line<double>);

} // namespace math
