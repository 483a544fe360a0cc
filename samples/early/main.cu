// A global constructor launches a kernel of a file that is linked later. That needs `fatrt cc`.
#include <stdio.h>

cudaError_t launch();

struct Early {
    Early() noexcept {
        printf("before main: %s\n", cudaGetErrorName(launch()));
    }
};

static Early early;

int main() {}
