/* Written by `fatrt embed`; changes will be lost. */
#ifndef FATRT_SKELETON_lookup_H
#define FATRT_SKELETON_lookup_H

#include <fatrt/fatrt.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The module. It may be asked for at any time, even before main.
 *
 * Kernels, with their parameters' sizes:
 *   lookup(8, 4, 8)
 *
 * Variables, with their sizes:
 *   _$_str: 25
 *   _$_str1: 18
 *   _$_str2: 42
 *   _$_str3: 34
 *   _$_str4: 11
 *   _$_str5: 14
 *   _$_str6: 13
 *   _$_str7: 13
 *   __func___$_lookup: 7
 */
fatrt_module lookup_module(void);

/* Ends the module for good. exit and dlclose do this; it is for code that is
 * unmapped in another way. */
fatrt_status lookup_unregister(void);

#ifdef __cplusplus
}
#endif
#endif
