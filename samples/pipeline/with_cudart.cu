// The program of with_fatrt.c on cudart, to compare the two.
#include "stages.cu"

#define TRY(call)                                                                                  \
    if (cudaError_t error = (call))                                                                \
    return fprintf(stderr, "%s\n", cudaGetErrorString(error)), 1

int main() {
    struct tiles tiles;
    float *sums = nullptr;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaLaunchConfig_t launch = {TILES, COLUMNS};
    TRY(cudaStreamCreateWithFlags(&launch.stream, cudaStreamNonBlocking));
    TRY(cudaMallocManaged(&sums, SUMS_BYTES));
    TRY(cudaMallocAsync(&tiles.matrix, MATRIX_BYTES, launch.stream));
    TRY((cudaError_t)encode_tiles(&tiles));

    TRY(cudaStreamBeginCapture(launch.stream, cudaStreamCaptureModeGlobal));
    TRY(cudaLaunchKernelEx(&launch, number, (float *)tiles.matrix));
    cudaLaunchAttribute dependent = {cudaLaunchAttributeProgrammaticStreamSerialization};
    dependent.val.programmaticStreamSerializationAllowed = 1;
    launch.attrs = &dependent;
    launch.numAttrs = 1;
    TRY(cudaLaunchKernelEx(&launch, add_up, tiles.map, sums));
    TRY(cudaStreamEndCapture(launch.stream, &graph));
    TRY(cudaGraphInstantiate(&exec, graph));
    TRY(cudaGraphDestroy(graph));

    TRY(cudaGraphLaunch(exec, launch.stream));
    TRY(cudaFreeAsync(tiles.matrix, launch.stream));
    TRY(cudaStreamSynchronize(launch.stream));
    TRY(cudaGraphExecDestroy(exec));
    return check_sums(sums);
}
