/* A library that is linked to one copy of cudart. */
#include <dlfcn.h>
#include <stddef.h>

int cudaFuncSetAttribute(const void *stub, int attribute, int value);

/* The results are stored, so that these are no tail calls. */
void call_linked(int *result) {
    *result = cudaFuncSetAttribute(result, 0, 0);
}

void call_looked_up(int *result) {
    __typeof__(&cudaFuncSetAttribute) function = dlsym(RTLD_DEFAULT, "cudaFuncSetAttribute");
    *result = function ? function(result, 0, 0) : -1;
}

int cudaLaunchKernel(const void *stub, long grid, int grid_z, long block, int block_z, void **args,
                     size_t shared, void *stream);

void launch_from_plugin(int *result) {
    *result = cudaLaunchKernel((const void *)call_linked, 1, 1, 1, 1, NULL, 0, NULL);
}
