/* The functions of libc that the preload stands in front of, as they would be without it. */
#ifndef TOOLS_TRACE_CATCH_LIBC_H
#define TOOLS_TRACE_CATCH_LIBC_H

#include <signal.h>

void *libc_dlsym(void *handle, const char *symbol);
int libc_dlclose(void *handle);
int libc_sigaction(int number, const struct sigaction *action, struct sigaction *old);

#endif
