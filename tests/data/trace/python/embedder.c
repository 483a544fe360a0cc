/* Opens an interpreter with dlopen, and prints the stack at each step of its life:
 * embedder LIBRARY [CODE]... opens and closes the library for each piece of code, or once if there
 * is none. With no arguments it prints the cost of a capture. */
#include "tests/data/trace/python/frames.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Longer than a tick of the kernel's clock. */
enum {
    TICK_MICROSECONDS = 11000
};

static void show(const char *step) {
    usleep(TICK_MICROSECONDS);
    printf("%s: [%s]\n", step, frames_here());
    fflush(stdout);
}

static void run(void *library, const char *code) {
    void (*initialize)(void) = dlsym(library, "Py_Initialize");
    int (*run_string)(const char *) = dlsym(library, "PyRun_SimpleString");
    void (*finalize)(void) = dlsym(library, "Py_Finalize");
    initialize();
    show("initialized");
    if (run_string(code))
        exit(1);
    finalize();
    show("finalized");
}

int main(int argc, char **argv) {
    if (argc == 1)
        return printf("%.1f ns\n", frames_cost()) < 0;
    show("start");
    for (int i = 2; i < argc || i == 2; i++) {
        void *library = dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL);
        if (!library) {
            puts(dlerror());
            return 1;
        }
        show("opened");
        if (i < argc)
            run(library, argv[i]);
        dlclose(library);
        show("closed");
    }
    printf("gap: %s\n", frames_gap() ? frames_gap() : "none");
    return 0;
}
