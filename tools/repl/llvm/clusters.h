/* Gives an input's kernels the cluster size that they were declared with. */
#ifndef TOOLS_REPL_LLVM_CLUSTERS_H
#define TOOLS_REPL_LLVM_CLUSTERS_H

#include "tools/repl/llvm/llvm_api.h"

/* clang checks __cluster_dims__ and then leaves it out of the PTX, so these lines also record it as
 * an annotation. Cooperative groups offer clusters only to nvcc and NVRTC, or with the last macro.
 * A kernel would run without its __block_size__, which clang does not know. */
#define CLUSTER_ANNOTATION "fatrt.cluster_dims"
#define CLUSTER_DEFINITIONS                                                                        \
    "#ifdef __CUDA_ARCH__\n"                                                                       \
    "#undef __cluster_dims__\n"                                                                    \
    "#define __cluster_dims__(...) __attribute__((cluster_dims(__VA_ARGS__), "                     \
    "annotate(\"" CLUSTER_ANNOTATION "\", __VA_ARGS__)))\n"                                        \
    "#endif\n"                                                                                     \
    "#undef __block_size__\n"                                                                      \
    "#define __block_size__(...) "                                                                 \
    "_Pragma(\"GCC error \\\"clang has no __block_size__; give the sizes at the launch\\\"\")\n"   \
    "#undef _CG_CLUSTER_INTRINSICS_AVAILABLE\n"                                                    \
    "#define _CG_CLUSTER_INTRINSICS_AVAILABLE\n"

/* Turns those annotations into the attribute that LLVM's NVPTX target reads. */
void clusters_prepare(llvm_module module);

#endif
