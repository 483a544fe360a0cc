/* Opens HIP and a copy of it, ./libamdhip64-copy.so, and with an argument mixes their streams. */
#include "tests/support/hip_api.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
    void *copies[] = {dlopen("libamdhip64.so", RTLD_NOW),
                      dlopen("./libamdhip64-copy.so", RTLD_NOW)};
    struct native_stream *streams[2];
    (void)argv;
    for (int i = 0; i < 2; i++) {
        int (*start)(unsigned) = dlsym(copies[i], "hipInit");
        int (*create)(struct native_stream **, unsigned) =
            dlsym(copies[i], "hipStreamCreateWithFlags");
        int (*wait)(struct native_stream *) = dlsym(copies[i], "hipStreamSynchronize");
        if (start(0) || create(&streams[i], 0))
            return 1;
        wait(streams[argc > 1 ? 0 : i]);
    }
    return 0;
}
