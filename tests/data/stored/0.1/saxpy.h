/* Written by `fatrt embed`; changes will be lost. */
#ifndef FATRT_SKELETON_saxpy_H
#define FATRT_SKELETON_saxpy_H

#include <fatrt/fatrt.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The module. It may be asked for at any time, even before main.
 *
 * Kernels, with their parameters' sizes:
 *   saxpy(4, 4, 8, 8)
 */
fatrt_module saxpy_module(void);

/* Ends the module for good. exit and dlclose do this; it is for code that is
 * unmapped in another way. */
fatrt_status saxpy_unregister(void);

#ifdef __cplusplus
}
#endif
#endif
