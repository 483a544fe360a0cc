/* Process behaviour that the preload must either report or leave unchanged. */
#include "gpu.h"
#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void *buffer;
static sigjmp_buf landing;
static const char *how = ""; /* what the handler of a signal does */

static void set_up(void) {
    MUST(gpu_start() || gpu_alloc(&buffer, 256));
}

static void trip(void) {
    volatile char *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wrong)
        *page = 1;
}

static void crash(void) {
    set_up();
    trip();
}

__attribute__((constructor)) static void crash_early(void) {
    if ((wrong = getenv("CRASH_EARLY")))
        crash();
}

static void last_words(void) {
    trip();
}

static void crash_at_exit(void) {
    set_up();
    atexit(last_words);
}

static size_t descend(size_t depth) {
    volatile char room[512] = {0};
    return room[0] ? depth : descend(depth + 1) + (size_t)room[1];
}

static void overflow(void) {
    set_up();
    descend(0);
}

static void handle(int number) {
    if (write(STDOUT_FILENO, "handled\n", 8) != 8 || strcmp(how, "exit") == 0)
        _exit(42);
    if (strcmp(how, "recover") == 0)
        siglongjmp(landing, 1);
    if (strcmp(how, "raise") == 0) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

/* The handler is installed before the first GPU call, or with the right way after it. */
static void own_handler(void) {
    struct sigaction old;
    bool before = wrong;
    wrong = true;
    if (!before)
        set_up();
    sigaction(SIGSEGV,
              &(struct sigaction){.sa_handler = handle, .sa_flags = SA_RESETHAND | SA_NODEFER},
              &old);
    MUST(old.sa_handler != SIG_DFL);
    set_up();
    MUST(sigaction(SIGSEGV, NULL, &old) || old.sa_handler != handle);
    if (sigsetjmp(landing, 1) == 0)
        trip();
}

static void handled_abort(void) {
    set_up();
    signal(SIGABRT, handle);
    wrong ? abort() : (void)raise(SIGABRT);
}

static void terminate(void) {
    set_up();
    raise(SIGTERM);
}

/* The handler's code is gone, so the unwinder faults too. */
static void call_unmapped(void) {
    void *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    set_up();
    atexit((void (*)(void))page);
}

static void keep_errno_and_dlerror(void) {
    cuda_stream stream = NULL;
    set_up(); /* in which the driver uses the loader itself */
    MUST(dlopen("no-such-library.so", RTLD_NOW));
    MUST(gpu_free(buffer));
    errno = EDOM;
    MUST(gpu_free(buffer) == 0 || gpu_stream_create(&stream) || errno != EDOM);
    const char *error = dlerror();
    MUST(!error || !strstr(error, "no-such-library"));
    MUST(dlsym(RTLD_DEFAULT, "hipMalloc") || !dlerror());
    MUST(!dlsym(RTLD_DEFAULT, "cuMemFree_v2") || dlerror());
}

/* Each is released and handed out again, and outlasts a reset where the driver lets it. */
static void other_allocators(void) {
    cuda_address pooled = 0;
    cuda_address reserved = 0;
    set_up();
    MUST(gpu_free(buffer));
    for (int i = 0; i < 3; i++) {
        MUST(cuMemAllocAsync(&pooled, 256, NULL) ||
             cuMemAddressReserve(&reserved, 2 << 20, 0, 0, 0));
        MUST(gpu_wait() || gpu_reset() || gpu_start());
        MUST(cuMemFreeAsync(pooled, NULL) || cuMemAddressFree(reserved, 2 << 20));
    }
}

static void share_memory(void) {
    struct ipc_handle handle = {{0}};
    cuda_address imported = 0;
    set_up();
    MUST(gpu_free(buffer));
    for (int i = 0; i < 3; i++)
        MUST(cuIpcOpenMemHandle_v2(&imported, handle, 1) || gpu_clear(imported, 4) ||
             cuIpcCloseMemHandle(imported));
    if (wrong)
        cuIpcCloseMemHandle(imported);
}

/* On the fake driver, the per-thread variant answers with a code of its own. */
static void variants(void) {
    int (*query)(cuda_stream) = NULL;
    void *unknown = NULL;
    set_up();
    for (uint64_t flags = 1; flags <= 2; flags++) {
        MUST(cuGetProcAddress_v2("cuStreamQuery", (void **)&query, 13000, flags, NULL));
        printf("%d ", query(NULL));
    }
    printf("%d\n", cuGetProcAddress_v2("", &unknown, 13000, 0, NULL));
    if (wrong)
        MUST(cuGetProcAddress_v2("cuMemFree", &unknown, 99000, 0, NULL) ||
             ((int (*)(void))unknown)() != 99);
}

static void go_around(void) {
    int (*start)(unsigned) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "fake_start");
    MUST(start(0));
}

static void launch_often(void) {
    cuda_function kernel = NULL;
    cuda_stream stream = NULL;
    void *code = NULL;
    MUST(gpu_start() || gpu_load(image, "empty", &code, &kernel) || gpu_stream_create(&stream));
    for (int i = 0; i < 20000; i++)
        MUST(gpu_launch(kernel, stream));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(crash),
                                                SCENARIO(crash_at_exit),
                                                SCENARIO(overflow),
                                                SCENARIO(own_handler),
                                                SCENARIO(handled_abort),
                                                SCENARIO(terminate),
                                                SCENARIO(call_unmapped),
                                                SCENARIO(keep_errno_and_dlerror),
                                                SCENARIO(other_allocators),
                                                SCENARIO(share_memory),
                                                SCENARIO(variants),
                                                SCENARIO(go_around),
                                                SCENARIO(launch_often),
                                                {0}};
    const char *wanted = getenv("HANDLER");
    how = wanted ? wanted : "";
    return run_scenario(scenarios, argc, argv);
}
