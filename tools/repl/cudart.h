/* The part of cudart's interface that the preload stands in front of, or calls. */
#ifndef TOOLS_REPL_CUDART_H
#define TOOLS_REPL_CUDART_H

#include "registration/hooks/hooks.h"
#include "tools/repl/next.h"

typedef enum cuda_error {
    CUDA_SUCCESS = 0,

    CUDA_INVALID_SYMBOL = 13,
    CUDA_INVALID_PTX = 218,
    CUDA_SYMBOL_NOT_FOUND = 302, /* of a shared object */
    CUDA_INVALID_HANDLE = 400
} cuda_error;

EXPORTED register_binary_fn __cudaRegisterFatBinary;
EXPORTED unregister_binary_fn __cudaRegisterFatBinaryEnd, __cudaUnregisterFatBinary;
EXPORTED register_function_fn __cudaRegisterFunction;
EXPORTED register_variable_fn __cudaRegisterVar;
EXPORTED cuda_error cudaGetLastError(void);
EXPORTED cuda_error cudaPeekAtLastError(void);
cuda_error cudaRuntimeGetVersion(int *version);

#endif
