/* Mistakes and crashes whose places the tests know, by the mark in a comment on the line. */
#include "tests/data/trace/gpu.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
/* After a call, it keeps that from becoming a jump. */
#define STAY() __asm__ volatile("")

typedef void callback_fn(void);

static void *memory;
static callback_fn *volatile callback;

static inline __attribute__((always_inline)) void drop(void) {
    gpu_free(memory); /* inlined free */
    STAY();
}

KEPT static void free_twice(void) {
    gpu_free(memory); /* first free */
    STAY();
    drop(); /* inlining call */
}

KEPT static void run_callback(void) {
    callback(); /* bad call */
    STAY();
}

static void call_data(void) {
    callback = (callback_fn *)malloc(64);
    run_callback();
}

static void raise_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void call_null_with_handler(void) {
    signal(SIGSEGV, raise_again);
    run_callback();
}

KEPT static void *closed_symbol(const char *name) {
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    void *symbol = dlsym(plugin, name);
    dlclose(plugin); /* close */
    STAY();
    return symbol;
}

static void call_closed(void) {
    callback = (callback_fn *)closed_symbol("on_done");
    run_callback();
}

static void read_closed(void) {
    exit(*(volatile int *)closed_symbol("counter"));
}

static void free_from(void *plugin) {
    ((void (*)(void *))dlsym(plugin, "release"))(memory);
}

/* Once the plugin is loaded, it replaces that with new.so, or else leaves the directory. */
static void free_in_plugin(void) {
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    if (rename("new.so", "plugin.so") != 0 && chdir("/") != 0)
        exit(9);
    gpu_free(memory);
    free_from(plugin);
}

static void free_in_two_plugins(void) {
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    free_from(plugin);
    dlclose(plugin);
    free_from(dlopen("./second.so", RTLD_NOW));
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        callback_fn *run;
    } scenarios[] = {
        {"free_twice", free_twice},         {"call_null", run_callback},
        {"call_data", call_data},           {"call_null_with_handler", call_null_with_handler},
        {"call_closed", call_closed},       {"read_closed", read_closed},
        {"free_in_plugin", free_in_plugin}, {"free_in_two_plugins", free_in_two_plugins}};
    if (argc < 2 || gpu_start() || gpu_alloc(&memory, 64))
        return 9;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].run(); /* scenario */
    return 0;
}
