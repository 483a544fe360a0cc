/* A program whose kernel needs a device link with rdc_b.cu. */
extern __device__ int twice(int);
extern __device__ int bias;

__global__ void caller(int *p) {
    *p = twice(*p) + bias;
}

int main(int argc, char **) {
    if (argc > 9)
        caller<<<1, 1>>>(0);
    return 0;
}
