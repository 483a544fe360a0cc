/* Makes the calls that nvcc's constructors and destructors would, for the same modules. Prints what
 * register_fatrt.c does, with the growth in resident KiB. */
#include "bench/bench.h"

enum {
    MODULES = 1000,
    KERNELS = 100
};

struct wrapper {
    uint32_t magic, version;
    const void *image, *unused;
};

void **__cudaRegisterFatBinary(struct wrapper *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
void __cudaRegisterFunction(void **handle, const char *stub, const char *device_name,
                            const char *name, int limit, void *thread, void *block,
                            void *block_size, void *grid_size, int *warp_size);

int main(void) {
    static _Alignas(8) char image[1 << 16];
    static struct wrapper wrappers[MODULES];
    static void **handles[MODULES];
    static char stubs[MODULES][KERNELS];
    static char names[KERNELS][16];
    if (fread(image, 1, sizeof image, stdin) == 0)
        return 1;
    for (int k = 0; k < KERNELS; k++)
        snprintf(names[k], sizeof names[k], "kernel%d", k + 1);
    for (int m = 0; m < MODULES; m++)
        wrappers[m] = (struct wrapper){0x466243b1, 1, image, NULL};

    long resident = resident_kib();
    int64_t started = clock_now();
    for (int m = 0; m < MODULES; m++) {
        handles[m] = __cudaRegisterFatBinary(&wrappers[m]);
        for (int k = 0; k < KERNELS; k++)
            __cudaRegisterFunction(handles[m], &stubs[m][k], names[k], names[k], -1, NULL, NULL,
                                   NULL, NULL, NULL);
        __cudaRegisterFatBinaryEnd(handles[m]);
    }
    int64_t registering = clock_now() - started;
    resident = resident_kib() - resident;
    started = clock_now();
    for (int m = MODULES - 1; m >= 0; m--)
        __cudaUnregisterFatBinary(handles[m]);
    printf("%ld %ld %ld %d\n", registering, clock_now() - started, resident, MODULES);
    return 0;
}
