/* The descriptors of dense and sparse operands. They are host objects, and belong to no context. */
#include "tools/mlir/cuda/mgpu_sparse.h"

/* Calls a function of cuSPARSE, and says whether that succeeded. */
#define CALL(function, ...)                                                                        \
    (sparse_open(__func__) &&                                                                      \
     (sparse.function ? sparse_check(__func__, sparse.function(__VA_ARGS__))                       \
                      : mgpu_fail(__func__, "this version of cuSPARSE has no " #function           \
                                            ".\nUse another format, such as CSR.")))

/* MLIR passes each call a stream, which these have no use for. */
#define UNUSED __attribute__((unused))

dense_vector mgpuCreateDnVec(int64_t size, void *values, int32_t type, mgpu_stream stream UNUSED) {
    dense_vector made = NULL;
    return CALL(cusparseCreateDnVec, &made, size, values, type) ? made : NULL;
}

dense_matrix mgpuCreateDnMat(int64_t rows, int64_t columns, void *values, int32_t type,
                             mgpu_stream stream UNUSED) {
    dense_matrix made = NULL;
    return CALL(cusparseCreateDnMat, &made, rows, columns, columns ? columns : 1, values, type,
                SPARSE_ROW_MAJOR)
               ? made
               : NULL;
}

sparse_matrix mgpuCreateCoo(int64_t rows, int64_t columns, int64_t count, void *row_indexes,
                            void *column_indexes, void *values, int32_t index_type, int32_t type,
                            mgpu_stream stream UNUSED) {
    sparse_matrix made = NULL;
    return CALL(cusparseCreateCoo, &made, rows, columns, count, row_indexes, column_indexes, values,
                index_type, SPARSE_BASE_ZERO, type)
               ? made
               : NULL;
}

sparse_matrix mgpuCreateCooAoS(int64_t rows, int64_t columns, int64_t count, void *indexes,
                               void *values, int32_t index_type, int32_t type,
                               mgpu_stream stream UNUSED) {
    sparse_matrix made = NULL;
    return CALL(cusparseCreateCooAoS, &made, rows, columns, count, indexes, values, index_type,
                SPARSE_BASE_ZERO, type)
               ? made
               : NULL;
}

sparse_matrix mgpuCreateCsr(int64_t rows, int64_t columns, int64_t count, void *starts,
                            void *indexes, void *values, int32_t start_type, int32_t index_type,
                            int32_t type, mgpu_stream stream UNUSED) {
    sparse_matrix made = NULL;
    return CALL(cusparseCreateCsr, &made, rows, columns, count, starts, indexes, values, start_type,
                index_type, SPARSE_BASE_ZERO, type)
               ? made
               : NULL;
}

sparse_matrix mgpuCreateCsc(int64_t rows, int64_t columns, int64_t count, void *starts,
                            void *indexes, void *values, int32_t start_type, int32_t index_type,
                            int32_t type, mgpu_stream stream UNUSED) {
    sparse_matrix made = NULL;
    return CALL(cusparseCreateCsc, &made, rows, columns, count, starts, indexes, values, start_type,
                index_type, SPARSE_BASE_ZERO, type)
               ? made
               : NULL;
}

sparse_matrix mgpuCreateBsr(int64_t rows, int64_t columns, int64_t count, int64_t block_rows,
                            int64_t block_columns, void *starts, void *indexes, void *values,
                            int32_t start_type, int32_t index_type, int32_t type,
                            mgpu_stream stream UNUSED) {
    sparse_matrix made = NULL;
    return CALL(cusparseCreateBsr, &made, rows, columns, count, block_rows, block_columns, starts,
                indexes, values, start_type, index_type, SPARSE_BASE_ZERO, type, SPARSE_ROW_MAJOR)
               ? made
               : NULL;
}

sparse_product mgpuSpGEMMCreateDescr(mgpu_stream stream UNUSED) {
    sparse_product made = NULL;
    return CALL(cusparseSpGEMM_createDescr, &made) ? made : NULL;
}

void mgpuDestroyDnVec(dense_vector vector, mgpu_stream stream UNUSED) {
    (void)CALL(cusparseDestroyDnVec, vector);
}

void mgpuDestroyDnMat(dense_matrix matrix, mgpu_stream stream UNUSED) {
    (void)CALL(cusparseDestroyDnMat, matrix);
}

void mgpuDestroySpMat(sparse_matrix matrix, mgpu_stream stream UNUSED) {
    (void)CALL(cusparseDestroySpMat, matrix);
}

void mgpuSpGEMMDestroyDescr(sparse_product product, mgpu_stream stream UNUSED) {
    (void)CALL(cusparseSpGEMM_destroyDescr, product);
}

void mgpuSpMatGetSize(sparse_matrix matrix, int64_t *rows, int64_t *columns, int64_t *count,
                      mgpu_stream stream UNUSED) {
    *rows = *columns = *count = 0;
    (void)CALL(cusparseSpMatGetSize, matrix, rows, columns, count);
}

void mgpuSetCsrPointers(sparse_matrix matrix, void *starts, void *indexes, void *values,
                        mgpu_stream stream UNUSED) {
    (void)CALL(cusparseCsrSetPointers, matrix, starts, indexes, values);
}
