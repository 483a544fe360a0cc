/* Finds relocatable device code that was device-linked into two loaded files. */
#ifndef TOOLS_TRACE_RULES_DEVICE_LINK_H
#define TOOLS_TRACE_RULES_DEVICE_LINK_H

#include "tools/preload/loaded_objects.h"

/* Finds another file that exports one of this file's registration functions. */
bool device_link_find_twin(const struct loaded_object *object, struct loaded_object *twin);

#endif
