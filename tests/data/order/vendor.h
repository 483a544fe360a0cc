/* The registration calls of cudart, or with -DHIP those of libamdhip64. */
#ifndef TESTS_DATA_ORDER_VENDOR_H
#define TESTS_DATA_ORDER_VENDOR_H

#include "registration/hooks/hooks.h"

#ifdef HIP
#define VENDOR(name) __hip##name
#define WRAPPER_SECTION ".hipFatBinSegment"
#define WRAPPER_MAGIC 0x48495046
register_hip_managed_fn VENDOR(RegisterManagedVar);
#else
#define VENDOR(name) __cuda##name
#define WRAPPER_SECTION ".nvFatBinSegment"
#define WRAPPER_MAGIC 0x466243b1
register_variable_fn VENDOR(RegisterManagedVar);
#endif

register_binary_fn VENDOR(RegisterFatBinary);
unregister_binary_fn VENDOR(UnregisterFatBinary);
register_function_fn VENDOR(RegisterFunction);
register_variable_fn VENDOR(RegisterVar);

#endif
