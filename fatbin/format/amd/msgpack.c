/* Reads the subset of MessagePack that code objects and kpack use. */
#include "fatbin/format/amd/msgpack.h"

enum type {
    OTHER,
    NUMBER,
    STRING,
    ARRAY,
    MAP
};

struct item {
    enum type type;
    uint64_t value; /* a number, a length or a count */
    struct span bytes;
};

static uint64_t big_endian(struct cursor *cursor, unsigned width) {
    uint64_t value = 0;
    while (width--)
        value = value << 8 | cursor_u8(cursor);
    return value;
}

/* The tags from 0xc0 to 0xdf. The next `width` bytes hold the value. For OTHER it is a length, and
 * that many bytes plus `extra` follow. */
static const struct {
    enum type type;
    uint8_t width, extra;
} long_forms[32] = {
    {OTHER, 0, 0},  {OTHER, 0, 0},  {OTHER, 0, 0},  {OTHER, 0, 0},  /* nil, unused, booleans */
    {OTHER, 1, 0},  {OTHER, 2, 0},  {OTHER, 4, 0},                  /* binary */
    {OTHER, 1, 1},  {OTHER, 2, 1},  {OTHER, 4, 1},                  /* extensions */
    {OTHER, 0, 4},  {OTHER, 0, 8},                                  /* floats */
    {NUMBER, 1, 0}, {NUMBER, 2, 0}, {NUMBER, 4, 0}, {NUMBER, 8, 0}, /* unsigned */
    {OTHER, 0, 1},  {OTHER, 0, 2},  {OTHER, 0, 4},  {OTHER, 0, 8},  /* signed */
    {OTHER, 0, 2},  {OTHER, 0, 3},  {OTHER, 0, 5},  {OTHER, 0, 9},  {OTHER, 0, 17}, /* fixext */
    {STRING, 1, 0}, {STRING, 2, 0}, {STRING, 4, 0}, {ARRAY, 2, 0},  {ARRAY, 4, 0},
    {MAP, 2, 0},    {MAP, 4, 0}};

/* For an array or a map, it reads only the element count. */
static struct item take(struct cursor *cursor) {
    unsigned tag = cursor_u8(cursor);
    struct item item = tag < 0x80   ? (struct item){.type = NUMBER, .value = tag}
                       : tag < 0x90 ? (struct item){.type = MAP, .value = tag & 15}
                       : tag < 0xa0 ? (struct item){.type = ARRAY, .value = tag & 15}
                       : tag < 0xc0 ? (struct item){.type = STRING, .value = tag & 31}
                                    : (struct item){.type = OTHER};
    if (tag >= 0xc0 && tag < 0xe0) {
        item.type = long_forms[tag - 0xc0].type;
        item.value =
            big_endian(cursor, long_forms[tag - 0xc0].width) + long_forms[tag - 0xc0].extra;
    }
    if (item.type == STRING || item.type == OTHER)
        item.bytes = cursor_take(cursor, item.value);
    return item;
}

static struct item expect(struct cursor *cursor, enum type type) {
    struct item item = take(cursor);
    cursor->overrun |= item.type != type;
    return cursor->overrun ? (struct item){0} : item;
}

uint64_t msgpack_number(struct cursor *cursor) {
    return expect(cursor, NUMBER).value;
}

struct span msgpack_string(struct cursor *cursor) {
    return expect(cursor, STRING).bytes;
}

uint64_t msgpack_array(struct cursor *cursor) {
    return expect(cursor, ARRAY).value;
}

uint64_t msgpack_map(struct cursor *cursor) {
    return expect(cursor, MAP).value;
}

void msgpack_skip(struct cursor *cursor) {
    for (uint64_t left = 1; left && !cursor->overrun; left--) {
        struct item item = take(cursor);
        left += item.type == MAP ? 2 * item.value : item.type == ARRAY ? item.value : 0;
    }
}

struct cursor msgpack_find(struct cursor map, const char *key) {
    for (uint64_t left = msgpack_map(&map); left && !map.overrun; left--) {
        if (span_is(msgpack_string(&map), key))
            return map;
        msgpack_skip(&map);
    }
    map.overrun = true;
    return map;
}
