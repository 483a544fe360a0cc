/* Says which copy of a vendor's library was loaded, and what made the loader choose it. */
#ifndef TOOLS_TRACE_RULES_LOAD_REASON_H
#define TOOLS_TRACE_RULES_LOAD_REASON_H

#include "tools/preload/vendor_runtime.h"

/* Before the program can change its environment, which the loader has read by then. */
void load_reason_read_settings(void);

/* Adds a line such as "the driver is /opt/old/libcuda.so.1, for CUDA 11.4, found through
 * LD_LIBRARY_PATH". Call with the output lock. */
void describe_library(struct runtime *runtime, struct text *out);

/* "the RPATH of app" or "LD_LIBRARY_PATH", for a file that is or was loaded. */
void describe_load_reason(const char *path, struct text *out);

#endif
