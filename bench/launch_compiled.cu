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

__global__ void main_kernel(unsigned, float, const float *, float *) {}

extern "C" int launch_by_stub(int count, cudaStream_t stream) {
    for (int i = 0; i < count; i++)
        main_kernel<<<1, 1, 0, stream>>>(1, 2, nullptr, nullptr);
    return cudaGetLastError();
}

extern "C" int launch_by_handle(int count, cudaStream_t stream, void **args) {
    static cudaKernel_t kernel;
    static const cudaError_t found = cudaGetKernel(&kernel, main_kernel);
    int failed = found;
    for (int i = 0; i < count; i++)
        failed |= cudaLaunchKernel(static_cast<const void *>(kernel), 1, 1, args, 0, stream);
    return failed;
}
