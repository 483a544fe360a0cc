/* Puts our entry points among the pointers that dlsym and cuGetProcAddress hand out. */
#ifndef TOOLS_PRELOAD_RESOLVER_H
#define TOOLS_PRELOAD_RESOLVER_H

#include "tools/preload/route.h"

/* For a call of cuGetProcAddress that went to `route`, and has stored its answer in `*function`. */
void resolver_substitute(struct route route, const char *name, int version, void **function,
                         const void *caller);

/* The symbol's index in `subscriptions`, or else subscription_count. */
size_t subscription_index(const char *symbol);

/* dlsym, for a symbol that is in `subscriptions`, and for one that is not. */
void *resolver_dlsym(void *handle, const char *symbol);
void *resolver_dlsym_other(void *handle, const char *symbol);

#endif
