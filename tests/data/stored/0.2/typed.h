/* Written by `fatrt embed`; changes will be lost. */
#ifndef FATRT_SKELETON_typed_H
#define FATRT_SKELETON_typed_H

#include <fatrt/fatrt.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The module. It may be asked for at any time, even before main.
 *
 * Kernels, with their parameters' sizes:
 *   _Z4markPi(8)
 *   _Z4markPj(8)
 *   _ZN4math3sumIfLi4EEEvPiPKT_S2_4Pairbsm(8, 8, 4, 8, 1, 2, 8)
 *   plain(8, 4, 8, 4)
 */
fatrt_module typed_module(void);

/* Ends the module for good. exit and dlclose do this; it is for code that is
 * unmapped in another way. */
fatrt_status typed_unregister(void);

#ifdef __cplusplus
}
#endif

#ifndef FATRT_NO_TYPED_LAUNCHES

/* The address of typed_module itself might be bound to another plugin's. */
__attribute__((unused)) static inline fatrt_module fatrt_module_of_typed(void) {
    return typed_module();
}

/* mark(int*) */
FATRT_TYPED_FUNCTION typed_launch_mark_int_ptr(
    fatrt_context context, const fatrt_launch *launch,
    FATRT_PARAM_POINTER(int) arg0) {
    static const size_t arg_sizes[] = {8, 0};
    static fatrt_typed_kernel kernel = {
        {0}, fatrt_module_of_typed, "_Z4markPi", 1, arg_sizes, {0, 0, 0, 0}};
    const void *const args[] = {&arg0, FATRT_NO_ARG};
    return fatrt_typed_launch(&kernel, context, launch, args);
}
#ifndef __cplusplus
#define typed_launch_mark_int_ptr(context, launch, arg0) \
    typed_launch_mark_int_ptr(context, launch, \
        FATRT_ARG_POINTER(arg0, int))
#endif

/* mark(unsigned int*) */
FATRT_TYPED_FUNCTION typed_launch_mark_unsigned_int_ptr(
    fatrt_context context, const fatrt_launch *launch,
    FATRT_PARAM_POINTER(unsigned int) arg0) {
    static const size_t arg_sizes[] = {8, 0};
    static fatrt_typed_kernel kernel = {
        {0}, fatrt_module_of_typed, "_Z4markPj", 1, arg_sizes, {0, 0, 0, 0}};
    const void *const args[] = {&arg0, FATRT_NO_ARG};
    return fatrt_typed_launch(&kernel, context, launch, args);
}
#ifndef __cplusplus
#define typed_launch_mark_unsigned_int_ptr(context, launch, arg0) \
    typed_launch_mark_unsigned_int_ptr(context, launch, \
        FATRT_ARG_POINTER(arg0, unsigned int))
#endif

/* void math::sum<float, 4>(int*, float const*, float, Pair, bool, short, unsigned long) */
FATRT_TYPED_FUNCTION typed_launch_math_sum_float_4(
    fatrt_context context, const fatrt_launch *launch,
    FATRT_PARAM_POINTER(int) arg0,
    FATRT_PARAM_CONST_POINTER(float) arg1,
    FATRT_PARAM_FLOAT(float) arg2,
    FATRT_PARAM_STRUCT(8) arg3,
    FATRT_PARAM_BOOL() arg4,
    FATRT_PARAM_INTEGER(short) arg5,
    FATRT_PARAM_INTEGER(unsigned long) arg6) {
    static const size_t arg_sizes[] = {8, 8, 4, 8, 1, 2, 8, 0};
    static fatrt_typed_kernel kernel = {
        {0}, fatrt_module_of_typed, "_ZN4math3sumIfLi4EEEvPiPKT_S2_4Pairbsm", 7, arg_sizes, {0, 0, 0, 0}};
    const void *const args[] = {&arg0, &arg1, &arg2, arg3, &arg4, &arg5, &arg6, FATRT_NO_ARG};
    return fatrt_typed_launch(&kernel, context, launch, args);
}
#ifndef __cplusplus
#define typed_launch_math_sum_float_4(context, launch, arg0, arg1, arg2, arg3, arg4, arg5, arg6) \
    typed_launch_math_sum_float_4(context, launch, \
        FATRT_ARG_POINTER(arg0, int), \
        FATRT_ARG_CONST_POINTER(arg1, float), \
        FATRT_ARG_FLOAT(arg2, float), \
        FATRT_ARG_STRUCT(arg3, 8), \
        FATRT_ARG_BOOL(arg4), \
        FATRT_ARG_INTEGER(arg5, short), \
        FATRT_ARG_INTEGER(arg6, unsigned long))
#endif

/* plain
 * Only the size of arg3 is known, so its type is not checked. */
FATRT_TYPED_FUNCTION typed_launch_plain(
    fatrt_context context, const fatrt_launch *launch,
    FATRT_PARAM_WORD() arg0,
    FATRT_PARAM_INTEGER(uint32_t) arg1,
    FATRT_PARAM_FLOAT(double) arg2,
    FATRT_PARAM_BYTES(4) arg3) {
    static const size_t arg_sizes[] = {8, 4, 8, 4, 0};
    static fatrt_typed_kernel kernel = {
        {0}, fatrt_module_of_typed, "plain", 4, arg_sizes, {0, 0, 0, 0}};
    const void *const args[] = {&arg0, &arg1, &arg2, arg3, FATRT_NO_ARG};
    return fatrt_typed_launch(&kernel, context, launch, args);
}
#ifndef __cplusplus
#define typed_launch_plain(context, launch, arg0, arg1, arg2, arg3) \
    typed_launch_plain(context, launch, \
        FATRT_ARG_WORD(arg0), \
        FATRT_ARG_INTEGER(arg1, uint32_t), \
        FATRT_ARG_FLOAT(arg2, double), \
        FATRT_ARG_BYTES(arg3, 4))
#endif

#endif

#endif
