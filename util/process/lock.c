/* The state lock: the one mutex that guards the tracker, the handle table and the registry. */
#include "util/process/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void state_lock(void) {
    pthread_mutex_lock(&lock);
}

void state_unlock(void) {
    pthread_mutex_unlock(&lock);
}

bool state_try_lock(void) {
    return pthread_mutex_trylock(&lock) == 0;
}
