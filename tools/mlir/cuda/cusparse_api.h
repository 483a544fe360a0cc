/* Our declarations of cuSPARSE. A test holds them against its header. */
#ifndef TOOLS_MLIR_CUDA_CUSPARSE_API_H
#define TOOLS_MLIR_CUDA_CUSPARSE_API_H

#include "backend/cuda/cuda_api.h"

typedef struct cusparseContext *sparse_handle;
typedef struct cusparseDnVecDescr *dense_vector;
typedef struct cusparseDnMatDescr *dense_matrix;
typedef struct cusparseSpMatDescr *sparse_matrix;
typedef struct cusparseSpGEMMDescr *sparse_product;

enum {
    SPARSE_BASE_ZERO = 0,
    SPARSE_ROW_MAJOR = 2,
    SPARSE_DEFAULT_ALGORITHM = 0
};

/* The parameters of an operation, from its handle to its algorithm. */
#define SPMV                                                                                       \
    sparse_handle, int, const void *, sparse_matrix, dense_vector, const void *, dense_vector,     \
        int, int
#define SPMM                                                                                       \
    sparse_handle, int, int, const void *, sparse_matrix, dense_matrix, const void *,              \
        dense_matrix, int, int
#define SDDMM                                                                                      \
    sparse_handle, int, int, const void *, dense_matrix, dense_matrix, const void *,               \
        sparse_matrix, int, int
#define SPGEMM                                                                                     \
    sparse_handle, int, int, const void *, sparse_matrix, sparse_matrix, const void *,             \
        sparse_matrix, int, int, sparse_product
#define SHAPE sparse_matrix *, int64_t, int64_t, int64_t

/* X(symbol, parameters). All return an int. */
#define CUSPARSE_CALLS(X)                                                                          \
    X(cusparseCreate, (sparse_handle *))                                                           \
    X(cusparseDestroy, (sparse_handle))                                                            \
    X(cusparseSetStream, (sparse_handle, cuda_stream))                                             \
    X(cusparseCreateDnVec, (dense_vector *, int64_t, void *, int))                                 \
    X(cusparseCreateDnMat, (dense_matrix *, int64_t, int64_t, int64_t, void *, int, int))          \
    X(cusparseCreateCoo, (SHAPE, void *, void *, void *, int, int, int))                           \
    X(cusparseCreateCsr, (SHAPE, void *, void *, void *, int, int, int, int))                      \
    X(cusparseCreateCsc, (SHAPE, void *, void *, void *, int, int, int, int))                      \
    X(cusparseDestroyDnVec, (dense_vector))                                                        \
    X(cusparseDestroyDnMat, (dense_matrix))                                                        \
    X(cusparseDestroySpMat, (sparse_matrix))                                                       \
    X(cusparseSpMatGetSize, (sparse_matrix, int64_t *, int64_t *, int64_t *))                      \
    X(cusparseCsrSetPointers, (sparse_matrix, void *, void *, void *))                             \
    X(cusparseSpMV_bufferSize, (SPMV, size_t *))                                                   \
    X(cusparseSpMV, (SPMV, void *))                                                                \
    X(cusparseSpMM_bufferSize, (SPMM, size_t *))                                                   \
    X(cusparseSpMM, (SPMM, void *))                                                                \
    X(cusparseSDDMM_bufferSize, (SDDMM, size_t *))                                                 \
    X(cusparseSDDMM, (SDDMM, void *))                                                              \
    X(cusparseSpGEMM_createDescr, (sparse_product *))                                              \
    X(cusparseSpGEMM_destroyDescr, (sparse_product))                                               \
    X(cusparseSpGEMM_workEstimation, (SPGEMM, size_t *, void *))                                   \
    X(cusparseSpGEMM_compute, (SPGEMM, size_t *, void *))                                          \
    X(cusparseSpGEMM_copy, (SPGEMM))

/* This came with CUDA 12.1. */
#define CUSPARSE_NEWER_CALLS(X)                                                                    \
    X(cusparseCreateBsr, (SHAPE, int64_t, int64_t, void *, void *, void *, int, int, int, int, int))

/* CUDA 12 no longer has the second. */
#define CUSPARSE_OPTIONAL_CALLS(X)                                                                 \
    CUSPARSE_NEWER_CALLS(X) X(cusparseCreateCooAoS, (SHAPE, void *, void *, int, int, int))

#endif
