/* The symbol names that fatrt/host.h gives to host kernels and their parameter tables. */
#ifndef FATBIN_HOST_ABI_H
#define FATBIN_HOST_ABI_H

#define HOST_KERNEL_PREFIX "fatrt_host_kernel_"
#define HOST_PARAMS_PREFIX "fatrt_host_params_"

#endif
