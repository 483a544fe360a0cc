/* A library whose constructor starts the driver through fatrt, and leaves resources for the exit.
 */
#include <fatrt/fatrt.h>

#include <stdio.h>

fatrt_module kernels_module(void);

__attribute__((constructor)) static void start(void) {
    fatrt_context context;
    fatrt_stream stream;
    if (fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context) ||
        fatrt_module_preload(kernels_module(), context) || fatrt_stream_create(context, 0, &stream))
        fprintf(stderr, "%s\n", fatrt_error_message());
}
