/* The main of global_owner.cpp. Given a number, it exits with a kernel running for that many
 * milliseconds. */
#include <fatrt/fatrt.h>

#include <stdlib.h>

void use_owner(void);
fatrt_module kernels_module(void);

int main(int argc, char **argv) {
    use_owner();
    if (argc < 2)
        return 0;
    uint32_t milliseconds = (uint32_t)strtoul(argv[1], NULL, 10);
    fatrt_context context;
    fatrt_kernel slow;
    fatrt_launch launch = FATRT_STRUCT(fatrt_launch, .grid = {1, 1, 1}, .block = {1, 1, 1},
                                       .args = (void *[]){&milliseconds});
    return fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context) ||
           fatrt_module_kernel(kernels_module(), context, "slow", &slow) ||
           fatrt_kernel_launch(slow, context, &launch);
}
