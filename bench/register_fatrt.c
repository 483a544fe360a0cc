/* Times the constructors and destructors of the embedded modules that it is linked with. Prints
 * nanoseconds to register, nanoseconds to unregister, resident KiB and the number of modules. */
#include "bench/bench.h"

static int64_t started, registering;
static long resident;
static size_t count;

static void before_destructors(void) {
    started = clock_now();
}

__attribute__((constructor(150))) static void before_constructors(void) {
    clock_now(); /* the first call is slow */
    started = clock_now();
}

__attribute__((constructor(152))) static void after_constructors(void) {
    registering = clock_now() - started;
    atexit(before_destructors);
}

/* After the modules' atexit handlers and their .fini_array entries. */
__attribute__((destructor(200))) static void after_destructors(void) {
    printf("%ld %ld %ld %zu\n", registering, clock_now() - started, resident, count);
}

int main(void) {
    resident = resident_kib();
    check(fatrt_module_list(NULL, 0, &count));
    return 0;
}
