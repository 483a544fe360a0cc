/* Reads the subset of MessagePack that code objects and kpack use. */
#ifndef FATBIN_FORMAT_AMD_MSGPACK_H
#define FATBIN_FORMAT_AMD_MSGPACK_H

#include "util/span.h"

/* Each reads one item. An item of another type, or the end of the data, sets `overrun`. */
uint64_t msgpack_number(struct cursor *cursor);
struct span msgpack_string(struct cursor *cursor);
/* Gives the number of elements, which follow. */
uint64_t msgpack_array(struct cursor *cursor);
/* Gives the number of keys, which follow, each before its value. */
uint64_t msgpack_map(struct cursor *cursor);

/* Moves past one item, with all that it contains. */
void msgpack_skip(struct cursor *cursor);

/* For a cursor at a map: a cursor at the key's value, with `overrun` set if there is none. */
struct cursor msgpack_find(struct cursor map, const char *key);

#endif
