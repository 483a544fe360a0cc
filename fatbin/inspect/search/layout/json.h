/* Finds values in JSON, for the manifests of container images. A value is a span of its text, and
 * one that is missing is empty. */
#ifndef FATBIN_INSPECT_SEARCH_LAYOUT_JSON_H
#define FATBIN_INSPECT_SEARCH_LAYOUT_JSON_H

#include "util/span.h"

/* The one value that the text holds, unless that is malformed. */
struct span json_root(struct span text);
struct span json_get(struct span object, const char *key);

/* Takes the first item from `rest`, which starts as an array. False if there is none. */
bool json_take_item(struct span *rest, struct span *item);

/* False if the value is no string, or does not fit. An escape beyond ASCII becomes '?'. */
bool json_copy_string(struct span value, char *out, size_t capacity);

#endif
