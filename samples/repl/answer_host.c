/* The kernel of answer.ptx for the host backend. */
#include <fatrt/host.h>

FATRT_HOST_PARAMS(answer, sizeof(int *));
FATRT_HOST_KERNEL(answer) {
    *FATRT_HOST_ARG(0, int *) = VALUE;
}
