/* The one lock, for all bookkeeping. */
#include "lifecycle/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void books_lock(void) {
    pthread_mutex_lock(&lock);
}

void books_unlock(void) {
    pthread_mutex_unlock(&lock);
}

bool books_try_lock(void) {
    return pthread_mutex_trylock(&lock) == 0;
}
