/* Reads the kernels, parameters and variables that PTX declares. */
#include "fatbin/inspect/symbols/symbols.h"

#include "fatbin/format/nvidia/ptx.h"

#include <stdlib.h>

struct parser {
    struct cursor cursor;
    struct span token;
    struct symbols *symbols;
    bool managed;         /* whether the latest type had .managed */
    enum param_kind kind; /* of the latest type and declarator */
    struct text *why;
};

struct declarator {
    struct span name;
    uint64_t size; /* 0 if it is unknown */
};

static void advance(struct parser *parser) {
    parser->token = ptx_next_token(&parser->cursor);
}

static bool at(const struct parser *parser, const char *token) {
    return span_is(parser->token, token);
}

/* A token turns into a NUL if its file is cut short, and strchr would find that. */
static bool at_any_mark(const struct parser *parser, const char *marks) {
    return parser->token.size == 1 && *strchrnul(marks, parser->token.data[0]);
}

/* Moves to the next of `marks` that is outside any brackets, or to the end. */
static void skip_to(struct parser *parser, const char *marks) {
    for (size_t depth = 0; parser->token.size && (depth || !at_any_mark(parser, marks));
         advance(parser)) {
        if (at(parser, "{")) /* an initializer may have megabytes */
            ptx_skip_block(&parser->cursor);
        else if (at_any_mark(parser, "(["))
            depth++;
        else if (depth && at_any_mark(parser, ")]"))
            depth--;
    }
}

/* Steps over the bracketed group that starts here. */
static void skip_group(struct parser *parser) {
    if (at(parser, "{")) {
        ptx_skip_block(&parser->cursor);
    } else {
        advance(parser);
        skip_to(parser, ")");
    }
    advance(parser);
}

/* Decimal, octal or hexadecimal; 0 for anything else. */
static uint64_t number_in(struct span token) {
    char digits[24] = {0};
    if (token.size == 0 || token.size >= sizeof digits)
        return 0;
    memcpy(digits, token.data, token.size);
    char *end = NULL;
    uint64_t value = strtoull(digits, &end, 0);
    return *end == '\0' || *end == 'U' ? value : 0;
}

/* The size of ".u32", ".f16x2" and the like; 0 for any other word. */
static uint64_t type_size(struct span word) {
    if (span_is(word, ".f16x2") || span_is(word, ".bf16x2"))
        return 4;
    if (span_is(word, ".bf16"))
        return 2;
    return word.size > 2 && strchr("bsuf", word.data[1]) ? number_in(span_from(word, 2)) / 8 : 0;
}

static enum param_kind type_kind(struct span word) {
    if (span_is(word, ".f32") || span_is(word, ".f64"))
        return PARAM_FLOAT;
    return span_starts_with(word, ".u") || span_starts_with(word, ".s") ? PARAM_INTEGER
                                                                        : PARAM_UNKNOWN;
}

static void read_attribute(struct parser *parser) {
    struct cursor ahead = parser->cursor;
    parser->managed |= span_is(ptx_next_token(&ahead), ".managed");
    skip_group(parser);
}

/* Reads the words before a name, such as `.param .align 8 .v2 .f32`, and gives the type's size. */
static uint64_t read_type(struct parser *parser) {
    uint64_t size = 0;
    uint64_t lanes = 1;
    parser->managed = false;
    parser->kind = PARAM_UNKNOWN;
    while (span_starts_with(parser->token, ".")) {
        struct span word = parser->token;
        advance(parser);
        if (span_is(word, ".align"))
            advance(parser);
        else if (at(parser, "("))
            read_attribute(parser);
        else if (span_is(word, ".v2") || span_is(word, ".v4") || span_is(word, ".v8"))
            lanes = number_in(span_from(word, 2));
        else if (span_is(word, ".ptr"))
            parser->kind = PARAM_POINTER;
        else if (size == 0 && (size = type_size(word)))
            parser->kind = type_kind(word);
    }
    if (lanes != 1)
        parser->kind = PARAM_STRUCT;
    return size * lanes;
}

/* Reads `name[4][2] = ...`, up to the next of `ends`. */
static struct declarator read_declarator(struct parser *parser, uint64_t size, const char *ends) {
    struct declarator declarator = {parser->token, size};
    if (!at_any_mark(parser, ends))
        advance(parser);
    while (at(parser, "[")) {
        parser->kind = PARAM_STRUCT;
        advance(parser);
        uint64_t length = number_in(parser->token);
        if (!at(parser, "]"))
            advance(parser);
        if (!at(parser, "]") || __builtin_mul_overflow(declarator.size, length, &declarator.size))
            declarator.size = 0;
        skip_to(parser, "]");
        advance(parser);
    }
    skip_to(parser, ends);
    return declarator;
}

static bool read_params(struct parser *parser, struct blob *sizes, struct blob *kinds) {
    bool known = true;
    if (!at(parser, "("))
        return true;
    for (advance(parser); parser->token.size && !at(parser, ")");) {
        uint64_t size = read_declarator(parser, read_type(parser), ",)").size;
        known = known && size && size <= UINT32_MAX;
        blob_append_uint(sizes, size, 4);
        blob_append_uint(kinds, parser->kind, 1);
        if (at(parser, ","))
            advance(parser);
    }
    advance(parser);
    return known;
}

/* Stops after the body, or at the semicolon of a declaration. */
static bool read_entry(struct parser *parser) {
    uint64_t start = parser->cursor.at - parser->token.size;
    advance(parser);
    struct span name = parser->token;
    struct blob sizes = {0};
    struct blob kinds = {0};
    advance(parser);
    bool known = read_params(parser, &sizes, &kinds);
    for (; parser->token.size && !at_any_mark(parser, "{;"); advance(parser))
        if (at(parser, ".pragma")) /* it has a semicolon of its own */
            skip_to(parser, ";");
    bool defined = at(parser, "{");
    struct symbol *kernel =
        defined ? symbol_add(&parser->symbols->kernels, name, parser->why) : NULL;
    if (!kernel) {
        blob_free(&sizes);
        blob_free(&kinds);
        return !defined;
    }
    kernel->params = sizes;
    kernel->param_kinds = kinds;
    kernel->params_known = known;
    ptx_skip_block(&parser->cursor);
    kernel->size = parser->cursor.at - start;
    advance(parser);
    return true;
}

static bool read_variables(struct parser *parser) {
    bool constant = at(parser, ".const");
    uint64_t size = read_type(parser);
    /* Textures, surfaces and samplers have no size, and are not variables. */
    for (; size && parser->token.size; advance(parser)) {
        struct declarator declarator = read_declarator(parser, size, ",;");
        struct symbol *variable =
            symbol_add(&parser->symbols->variables, declarator.name, parser->why);
        if (!variable)
            return false;
        variable->size = declarator.size;
        variable->kind = parser->managed ? FATRT_SYMBOL_MANAGED
                         : constant      ? FATRT_SYMBOL_CONSTANT
                                         : FATRT_SYMBOL_GLOBAL;
        if (!at(parser, ","))
            break;
    }
    return true;
}

bool symbols_read_ptx(struct span bytes, struct symbols *symbols, struct text *why) {
    struct parser parser = {.cursor = cursor_at(bytes, 0), .symbols = symbols, .why = why};
    bool read = true;
    for (advance(&parser); read && parser.token.size;) {
        if (at(&parser, ".extern"))
            skip_to(&parser, ";");
        else if (at(&parser, ".entry"))
            read = read_entry(&parser);
        else if (at(&parser, ".global") || at(&parser, ".const"))
            read = read_variables(&parser);
        else if (at_any_mark(&parser, "({"))
            skip_group(&parser);
        else
            advance(&parser);
    }
    return read && symbols_finish(symbols, why);
}
