/* A kernel whose parameters take more than 4 KiB, which a cubin describes in another form. */
struct Big {
    int x[2000];
};

extern "C" __global__ void big_param(int *p, Big b, int i) {
    *p = b.x[i];
}
