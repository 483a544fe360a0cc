/* Exits from a signal handler that has interrupted the allocator, and reports any later use of
 * that. The argument says what else holds:
 *   never-called   fatrt is only linked
 *   used           a module is loaded, and there is a hook
 *   on-new-thread  the same, and the thread that exits has never called fatrt
 *   in-lock        the same, and fatrt had called the allocator under its lock
 *   behind-lock    the same, and another thread is stuck in the allocator under that lock */
#include <fatrt/embedded.h>
#include <fatrt/fatrt.h>

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

fatrt_module kernels_module(void);
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void __libc_free(void *block);

static _Atomic enum {
    USABLE,
    RAISES,
    BLOCKS,
    BLOCKED,
    INTERRUPTED
} allocator;

static void print(const char *line) {
    if (write(STDERR_FILENO, line, strlen(line)) < 0)
        _exit(2);
}

static void enter_allocator(void) {
    if (allocator == INTERRUPTED) {
        print("the allocator was used\n");
        _exit(1);
    }
    if (allocator == RAISES)
        raise(SIGTERM);
    if (allocator == BLOCKS)
        for (allocator = BLOCKED;;)
            pause();
}

void *malloc(size_t size) {
    enter_allocator();
    return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    enter_allocator();
    return __libc_calloc(nmemb, size);
}

void free(void *ptr) {
    if (ptr)
        enter_allocator();
    __libc_free(ptr);
}

static void exit_on_signal(int number) {
    (void)number;
    allocator = INTERRUPTED;
    exit(0); /* NOLINT(bugprone-signal-handler) */
}

static void hook(void *unused) {
    (void)unused;
    print("hook ran\n");
}

static void *raise_signal(void *unused) {
    raise(SIGTERM);
    return unused;
}

/* A module is created under the lock. */
static void *allocate_under_lock(void *behaviour) {
    static fatrt_embedded descriptor = {.struct_size = sizeof descriptor, .name = "other"};
    fatrt_embedded_register(&descriptor);
    allocator = behaviour ? BLOCKS : RAISES;
    fatrt_embedded_module(&descriptor);
    return NULL;
}

int main(int argc, char **argv) {
    const char *way = argv[argc - 1];
    fatrt_context context;
    fatrt_kernel kernel;
    pthread_t thread;
    signal(SIGTERM, exit_on_signal);
    if (strcmp(way, "never-called") != 0 &&
        (fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context) ||
         fatrt_module_kernel(kernels_module(), context, "set", &kernel) ||
         fatrt_teardown_add(hook, NULL, kernels_module(), NULL)))
        return 3;
    if (strcmp(way, "on-new-thread") == 0 && !pthread_create(&thread, NULL, raise_signal, NULL))
        pthread_join(thread, NULL);
    if (strcmp(way, "in-lock") == 0)
        allocate_under_lock(NULL);
    if (strcmp(way, "behind-lock") == 0 &&
        !pthread_create(&thread, NULL, allocate_under_lock, argv))
        while (allocator != BLOCKED)
            usleep(1000);
    raise(SIGTERM);
    return 4;
}
