/* Launches each form of kernel before it is registered, which is a finding. */
__global__ void plain(float *) {}
extern "C" __global__ void unmangled(float *) {}
static __global__ void internal(float *) {}
namespace {
template <typename Type> __global__ void generic(Type *) {}
} // namespace

__attribute__((constructor(101))) static void too_early() {
    float *data = nullptr;
    plain<<<1, 1>>>(data);     /* plain launch */
    unmangled<<<1, 1>>>(data); /* unmangled launch */
    internal<<<1, 1>>>(data);  /* internal launch */
    generic<<<1, 1>>>(data);   /* generic launch */
    cudaGetLastError();
}

int main() {}
