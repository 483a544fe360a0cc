// A sum with Thrust.
#include "tables.h"

#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/reduce.h>
#include <thrust/system_error.h>

int sum_up_to(int count) noexcept {
    try {
        thrust::counting_iterator<int> one(1);
        return thrust::reduce(thrust::device, one, one + count);
    } catch (const thrust::system_error &error) {
        return -error.code().value();
    } catch (...) {
        return -cudaErrorUnknown;
    }
}
