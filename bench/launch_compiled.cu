// A library that launches an empty kernel as nvcc's code does.
__global__ void empty() {}

extern "C" int launch_some(int count) {
    for (int i = 0; i < count; i++)
        empty<<<1, 1>>>();
    return cudaGetLastError();
}

extern "C" int wait_for_them() {
    return cudaDeviceSynchronize();
}
