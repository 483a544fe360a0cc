/* The names of the symbols that fatrt's headers put into an image. */
#ifndef FATBIN_FORMAT_IMAGE_ABI_H
#define FATBIN_FORMAT_IMAGE_ABI_H

#define HOST_KERNEL_PREFIX "fatrt_host_kernel_"
#define HOST_PARAMS_PREFIX "fatrt_host_params_"

/* The variable that fatrt/device.h defines, on any backend. */
#define ASSERT_CHANNEL_NAME "fatrt_assert_channel"

#endif
