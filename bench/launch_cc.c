/* Launches from two builds of one library in turn: linked by nvcc alone, and through `fatrt cc`. */
#include "bench/bench.h"

#include <dlfcn.h>

enum {
    ROUNDS = 401,
    LAUNCHES = 400
};

struct library {
    int (*launch_some)(int count);
    int (*wait_for_them)(void);
};

static struct library open_library(const char *path) {
    void *handle = dlopen(path, RTLD_NOW);
    if (!handle) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return (struct library){dlsym(handle, "launch_some"), dlsym(handle, "wait_for_them")};
}

static double time_launches(const struct library *library) {
    int64_t started = clock_now();
    int error = library->launch_some(LAUNCHES);
    int64_t spent = clock_now() - started;
    if (error || library->wait_for_them())
        exit(1);
    return (double)spent / LAUNCHES;
}

int main(int argc, char **argv) {
    static double times[2][ROUNDS];
    static double ratios[ROUNDS];
    if (argc != 3)
        return 2;
    struct library libraries[] = {open_library(argv[1]), open_library(argv[2])};
    if (libraries[0].launch_some(1)) {
        puts("  launch: skipped, there is no NVIDIA GPU");
        return 0;
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = round; turn < round + 2; turn++)
            times[turn % 2][round] = time_launches(&libraries[turn % 2]);
        ratios[round] = times[1][round] / times[0][round];
    }
    printf("  %-22s alone %7.0f ns  with fatrt cc %7.0f ns  %.3f\n", "launch",
           median(times[0], ROUNDS), median(times[1], ROUNDS), median(ratios, ROUNDS));
    return 0;
}
