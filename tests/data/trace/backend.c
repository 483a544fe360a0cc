/* A library whose constructor or destructor waits for a thread, as $WAITS_IN says. With
 * $NEEDS_LOADER that thread needs the loader's lock, and otherwise it only sleeps. With -DHOST, a
 * program that opens it. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int cuInit(unsigned flags);

#ifdef HOST
void *query_devices(void *unused);

void *query_devices(void *unused) {
    if (getenv("NEEDS_LOADER"))
        dlopen("libm.so.6", RTLD_NOW);
    else
        sleep(2);
    return unused;
}

int main(void) {
    return cuInit(0) || dlclose(dlopen("./backend.so", RTLD_NOW));
}
#else
void *query_devices(void *unused);

static void wait_for_worker(const char *phase) {
    const char *waits_in = getenv("WAITS_IN");
    struct timespec limit;
    pthread_t worker;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    if (waits_in && strcmp(waits_in, phase) == 0 &&
        pthread_create(&worker, NULL, query_devices, NULL) == 0)
        pthread_timedjoin_np(worker, NULL, &limit);
}

__attribute__((constructor)) static void start_backend(void) {
    wait_for_worker("constructor");
}

__attribute__((destructor)) static void stop_backend(void) {
    wait_for_worker("destructor");
}
#endif
