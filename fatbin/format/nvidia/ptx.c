/* Tokenizes PTX and reads its header. */
#include "fatbin/format/nvidia/ptx.h"

static uint8_t peek(const struct cursor *cursor, uint64_t ahead) {
    uint64_t at = cursor->at + ahead;
    return at < cursor->bytes.size ? cursor->bytes.data[at] : 0;
}

static bool is_digit(uint8_t c) {
    return c >= '0' && c <= '9';
}

static bool is_word(uint8_t c) {
    uint8_t lower = c | 0x20;
    return (lower >= 'a' && lower <= 'z') || is_digit(c) || c == '_' || c == '$' || c == '%';
}

typedef uint8_t lanes __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t words __attribute__((vector_size(16)));

/* Moves to the next of the characters in `marks`, or to a NUL or the end. */
__attribute__((always_inline)) static inline void skip_to_any(struct cursor *cursor,
                                                              const char *marks) {
    size_t count = strlen(marks);
    for (; span_holds(cursor->bytes, cursor->at, sizeof(lanes)); cursor->at += sizeof(lanes)) {
        lanes text = *(const lanes *)(cursor->bytes.data + cursor->at);
        words hits = (words)(text == 0);
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++)
            hits |= (words)(text == (uint8_t)marks[i]);
        if (hits[0] | hits[1]) {
            cursor->at +=
                (unsigned)(hits[0] ? __builtin_ctzll(hits[0]) : 64 + __builtin_ctzll(hits[1])) / 8;
            return;
        }
    }
    while (!strchr(marks, peek(cursor, 0)))
        cursor->at++;
}

static inline bool starts_line_comment(const struct cursor *cursor) {
    return peek(cursor, 0) == '#' || (peek(cursor, 0) == '/' && peek(cursor, 1) == '/');
}

/* An unclosed comment is not skipped, so that the text is reported as truncated. */
static bool skip_block_comment(struct cursor *cursor) {
    for (uint64_t length = 2; peek(cursor, length); length++)
        if (peek(cursor, length) == '*' && peek(cursor, length + 1) == '/') {
            cursor->at += length + 2;
            return true;
        }
    return false;
}

static void skip_blanks(struct cursor *cursor) {
    for (uint8_t c = peek(cursor, 0); c; c = peek(cursor, 0)) {
        if (c <= ' ')
            cursor->at++;
        else if (starts_line_comment(cursor))
            skip_to_any(cursor, "\n\r");
        else if (c != '/' || peek(cursor, 1) != '*' || !skip_block_comment(cursor))
            return;
    }
}

struct span ptx_next_token(struct cursor *cursor) {
    skip_blanks(cursor);
    uint8_t first = peek(cursor, 0);
    uint64_t length = first ? 1 : 0;
    if (first == '"') {
        while (peek(cursor, length) && peek(cursor, length) != '"' && peek(cursor, length) != '\n')
            length += peek(cursor, length) == '\\' && peek(cursor, length + 1) ? 2 : 1;
        length += peek(cursor, length) == '"';
    } else if (first == '/' && peek(cursor, 1) == '*') {
        while (peek(cursor, length))
            length++;
    } else if (first == '.' || is_word(first)) {
        while (is_word(peek(cursor, length)) || (is_digit(first) && peek(cursor, length) == '.' &&
                                                 is_digit(peek(cursor, length + 1))))
            length++;
    }
    return cursor_take(cursor, length);
}

bool ptx_skip_block(struct cursor *cursor) {
    /* Most of a file lies in blocks, so only what can hide a brace is read as a token. */
    for (size_t depth = 1; depth;) {
        skip_to_any(cursor, "{}\"/#");
        uint8_t c = peek(cursor, 0);
        if (c == 0)
            return false;
        if (starts_line_comment(cursor)) {
            skip_to_any(cursor, "\n\r");
            continue;
        }
        if (c == '{' || c == '}')
            cursor->at++;
        else if (c == '"' || peek(cursor, 1) != '*' || !skip_block_comment(cursor))
            ptx_next_token(cursor);
        depth += c == '{';
        depth -= c == '}';
    }
    return true;
}

size_t ptx_line(const struct cursor *cursor) {
    size_t line = 1;
    for (size_t i = 0; i < cursor->at && i < cursor->bytes.size; i++)
        line += cursor->bytes.data[i] == '\n';
    return line;
}

/* Reads up to four digits. Returns false if there are none. */
static bool read_number(struct cursor *word, uint32_t *value) {
    uint64_t start = word->at;
    for (*value = 0; is_digit(peek(word, 0)) && word->at - start < 4;)
        *value = *value * 10 + (uint32_t)(cursor_u8(word) - '0');
    return word->at != start;
}

static bool read_version(struct cursor *cursor, struct image *image) {
    if (!span_is(ptx_next_token(cursor), ".version"))
        return false;
    struct cursor word = cursor_at(ptx_next_token(cursor), 0);
    uint32_t major = 0;
    uint32_t minor = 0;
    bool read = read_number(&word, &major) && cursor_u8(&word) == '.' && read_number(&word, &minor);
    image->version_major = (uint16_t)major;
    image->version_minor = (uint16_t)minor;
    return read;
}

/* `.target sm_90a, debug`. compute_90 is another spelling of sm_90. */
static bool read_target(struct cursor *cursor, struct target *target) {
    if (!span_is(ptx_next_token(cursor), ".target"))
        return false;
    struct span name = ptx_next_token(cursor);
    while (!span_starts_with(name, "sm_") && !span_starts_with(name, "compute_")) {
        if (!span_is(ptx_next_token(cursor), ","))
            return false;
        name = ptx_next_token(cursor);
    }
    struct cursor word = cursor_at(name, strlen(name.data[0] == 's' ? "sm_" : "compute_"));
    target->vendor = VENDOR_NVIDIA;
    if (!read_number(&word, &target->number))
        return false;
    target->suffix = (char)cursor_u8(&word);
    return !cursor_more(&word) && strchr("af", target->suffix);
}

/* Top-level directives that end with their line. All others end with a semicolon or a brace. */
static bool is_line_directive(struct span token) {
    return span_is(token, ".address_size") || span_is(token, ".file") || span_is(token, ".target");
}

static bool check_complete(struct cursor *cursor, struct text *why) {
    struct cursor opened = {0};
    bool open = false;
    for (struct span token; (token = ptx_next_token(cursor)).size;) {
        uint8_t first = token.data[0];
        if (!open &&
            (first == '/' || first == '{' || (first == '.' && !is_line_directive(token)))) {
            open = true;
            opened = *cursor;
        }
        if (first == ';' || (first == '{' && ptx_skip_block(cursor)))
            open = false;
    }
    return !open ||
           refuse(why, "it is cut short: what starts on line %zu never ends", ptx_line(&opened));
}

bool ptx_describe(struct span bytes, struct image *image, struct text *why) {
    *image = (struct image){.kind = IMAGE_PTX, .payload = bytes, .size = bytes.size};
    struct cursor cursor = cursor_at(bytes, 0);
    if (!read_version(&cursor, image))
        return refuse(why, "line %zu should have a version such as \".version 8.0\"",
                      ptx_line(&cursor));
    if (!read_target(&cursor, &image->target))
        return refuse(why, "line %zu should have a target such as \".target sm_80\"",
                      ptx_line(&cursor));
    if (!check_complete(&cursor, why))
        return false;
    /* The text ends at a NUL, and no more than padding follows that. */
    return bytes.size - cursor.at <= 16 ||
           refuse(why, "it is cut short: %zu blank bytes follow line %zu", bytes.size - cursor.at,
                  ptx_line(&cursor));
}
