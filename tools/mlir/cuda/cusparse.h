/* cuSPARSE, which is opened at first use, and its handles. */
#ifndef TOOLS_MLIR_CUDA_CUSPARSE_H
#define TOOLS_MLIR_CUDA_CUSPARSE_H

#include "backend/vendor_library.h"
#include "tools/mlir/cuda/cusparse_api.h"
#include "tools/mlir/mgpu_call.h"

struct cusparse {
    CUSPARSE_CALLS(VENDOR_POINTER)
    CUSPARSE_OPTIONAL_CALLS(VENDOR_POINTER)
    const char *(*cusparseGetErrorString)(int status);
};

extern struct cusparse sparse;

/* Each of these is false after a failure. */
bool sparse_open(const char *call);
bool sparse_check(const char *call, int status);

/* One operation. It has a handle to itself, which works on the stream. */
struct sparse_work {
    struct driver_call driver;
    struct handle_slot *slot;
    sparse_handle handle;
};

bool sparse_begin(struct sparse_work *work, const char *call, mgpu_stream stream);
bool sparse_end(struct sparse_work *work, int status);

/* Destroys the handles that are not in use. */
void sparse_release_handles(void);

#endif
