/* Wraps libamdhip64's functions that register a module or a kernel. */
#include "registration/hooks/hooks.h"

#define WRAP(call) __wrap___hip##call
#define REAL(call) __real___hip##call
#include "registration/hooks/vendor_hooks.h"
