/* The sparse operations. */
#include "tools/mlir/cuda/mgpu_sparse.h"

/* 1 in a type of cudaDataType, as the little-endian bytes of a real number and then a zero, so that
 * it serves the complex type too. */
static const void *one_in(int32_t type) {
    enum {
        R_32F = 0,
        R_64F,
        R_16F,
        R_8I,
        C_32F,
        C_64F,
        C_16F,
        R_16BF = 14,
        C_16BF
    };
    static const uint16_t half[2] = {0x3c00};
    static const uint16_t brain[2] = {0x3f80};
    static const float single[2] = {1};
    static const double twice[2] = {1};
    static const int64_t whole[2] = {1};
    switch (type) {
    case R_16F:
    case C_16F:
        return half;
    case R_16BF:
    case C_16BF:
        return brain;
    case R_32F:
    case C_32F:
        return single;
    case R_64F:
    case C_64F:
        return twice;
    default:
        return whole;
    }
}

static const double zero[2];

/* Calls a function of cuSPARSE with a handle that works on `stream`. */
#define RUN(function, ...)                                                                         \
    do {                                                                                           \
        struct sparse_work work;                                                                   \
        if (sparse_begin(&work, __func__, stream))                                                 \
            sparse_end(&work, sparse.function(work.handle, __VA_ARGS__));                          \
    } while (0)

#define VECTOR_OPERANDS mode, one_in(type), a, x, one_in(type), y, type, SPARSE_DEFAULT_ALGORITHM
#define MATRIX_OPERANDS(beta)                                                                      \
    mode_a, mode_b, one_in(type), a, b, beta, c, type, SPARSE_DEFAULT_ALGORITHM

/* The first operation would do this too. */
void mgpuCreateSparseEnv(void) {
    struct sparse_work work;
    if (sparse_begin(&work, __func__, NULL))
        sparse_end(&work, 0);
}

void mgpuDestroySparseEnv(void) {
    sparse_release_handles();
}

size_t mgpuSpMVBufferSize(int32_t mode, sparse_matrix a, dense_vector x, dense_vector y,
                          int32_t type, mgpu_stream stream) {
    size_t size = 0;
    RUN(cusparseSpMV_bufferSize, VECTOR_OPERANDS, &size);
    return size;
}

void mgpuSpMV(int32_t mode, sparse_matrix a, dense_vector x, dense_vector y, int32_t type,
              void *buffer, mgpu_stream stream) {
    RUN(cusparseSpMV, VECTOR_OPERANDS, buffer);
}

size_t mgpuSpMMBufferSize(int32_t mode_a, int32_t mode_b, sparse_matrix a, dense_matrix b,
                          dense_matrix c, int32_t type, mgpu_stream stream) {
    size_t size = 0;
    RUN(cusparseSpMM_bufferSize, MATRIX_OPERANDS(one_in(type)), &size);
    return size;
}

void mgpuSpMM(int32_t mode_a, int32_t mode_b, sparse_matrix a, dense_matrix b, dense_matrix c,
              int32_t type, void *buffer, mgpu_stream stream) {
    RUN(cusparseSpMM, MATRIX_OPERANDS(one_in(type)), buffer);
}

size_t mgpuSDDMMBufferSize(int32_t mode_a, int32_t mode_b, dense_matrix a, dense_matrix b,
                           sparse_matrix c, int32_t type, mgpu_stream stream) {
    size_t size = 0;
    RUN(cusparseSDDMM_bufferSize, MATRIX_OPERANDS(one_in(type)), &size);
    return size;
}

void mgpuSDDMM(int32_t mode_a, int32_t mode_b, dense_matrix a, dense_matrix b, sparse_matrix c,
               int32_t type, void *buffer, mgpu_stream stream) {
    RUN(cusparseSDDMM, MATRIX_OPERANDS(one_in(type)), buffer);
}

size_t mgpuSpGEMMWorkEstimation(sparse_product product, int32_t mode_a, int32_t mode_b,
                                sparse_matrix a, sparse_matrix b, sparse_matrix c, int32_t type,
                                size_t size, void *buffer, mgpu_stream stream) {
    RUN(cusparseSpGEMM_workEstimation, MATRIX_OPERANDS(zero), product, &size, buffer);
    return size;
}

size_t mgpuSpGEMMCompute(sparse_product product, int32_t mode_a, int32_t mode_b, sparse_matrix a,
                         sparse_matrix b, sparse_matrix c, int32_t type, size_t size, void *buffer,
                         mgpu_stream stream) {
    RUN(cusparseSpGEMM_compute, MATRIX_OPERANDS(zero), product, &size, buffer);
    return size;
}

void mgpuSpGEMMCopy(sparse_product product, int32_t mode_a, int32_t mode_b, sparse_matrix a,
                    sparse_matrix b, sparse_matrix c, int32_t type, mgpu_stream stream) {
    RUN(cusparseSpGEMM_copy, MATRIX_OPERANDS(zero), product);
}
