/* Asks ROCr, the runtime under HIP, what HIP cannot say while it is starting. */
#ifndef TOOLS_TRACE_RULES_IMAGES_ROCR_H
#define TOOLS_TRACE_RULES_IMAGES_ROCR_H

#include "tools/preload/vendor_runtime.h"

bool is_rocr_file(const char *path);

/* Fills in the count and the targets. There are none unless ROCr has started. */
void rocr_list_gpus(struct hip_devices *devices);

#endif
