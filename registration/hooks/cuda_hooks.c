/* Wraps cudart's functions that register a module or a kernel. */
#include "registration/hooks/hooks.h"

#define WRAP(call) __wrap___cuda##call
#define REAL(call) __real___cuda##call
#include "registration/hooks/vendor_hooks.h"
