/* Stands for libcudart.so.VERSION. It knows no kernel, and its other function returns the version,
 * so that a test can tell the copies apart. */
int cudaFuncSetAttribute(void) {
    return VERSION;
}

int cudaLaunchKernel(void) {
    return 400;
}
