/* Exports what an interpreter does, with VERSION for its version. A macro may rename Py_GetVersion,
 * and MARKER is the name of one more function. */
#include <stdlib.h>

#ifndef VERSION
#define VERSION "3.15.0"
#endif

const char *Py_GetVersion(void) {
    return VERSION " (main)";
}

int Py_IsInitialized(void) {
    return 1;
}

/* Nothing may be read from an interpreter that is not known. */
void *PyGILState_GetThisThreadState(void) {
    abort();
}

void MARKER(void) {}
