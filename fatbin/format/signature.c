/* Splits a kernel's demangled name into its parts, and compares it with one that a person typed. */
#include "fatbin/format/signature.h"

/* Inside parentheses, < and > may be operators. */
struct nesting {
    long round, angle;
};

/* Takes the next character, in either direction. Returns whether all brackets are then closed. */
static bool step(struct nesting *nesting, uint8_t c) {
    nesting->round += (c == '(' || c == '{') - (c == ')' || c == '}');
    if (nesting->round == 0)
        nesting->angle += (c == '<') - (c == '>');
    return nesting->round == 0 && nesting->angle == 0;
}

/* Removes the bracketed group that ends `rest` with `close`, and returns it. */
static struct span take_last_group(struct span *rest, uint8_t close) {
    struct nesting nesting = {0};
    for (size_t at = rest->size; at-- > 0 && rest->data[rest->size - 1] == close;)
        if (step(&nesting, rest->data[at])) {
            struct span group = span_from(*rest, at);
            *rest = span_trim(span_at_most(*rest, at));
            return group;
        }
    return (struct span){0};
}

static struct span without_return_type(struct span text) {
    struct nesting nesting = {0};
    for (size_t at = text.size; at-- > 1;) {
        uint8_t first = text.data[at];
        if (step(&nesting, first) && text.data[at - 1] == ' ' &&
            (is_identifier_char(first) || first == '(')) {
            struct span before = span_trim(span_at_most(text, at));
            if (before.size && before.data[before.size - 1] != ':')
                return span_from(text, at);
        }
    }
    return text;
}

struct signature signature_split(const char *text) {
    struct span rest = span_trim(span_of_string(text));
    struct signature signature = {.params = take_last_group(&rest, ')')};
    signature.template_args = take_last_group(&rest, '>');
    signature.name = without_return_type(rest);
    return signature;
}

bool signature_take_param(struct span *rest, struct span *type) {
    struct nesting nesting = {0};
    size_t end = 1; /* past the parenthesis or the comma */
    while (end + 1 < rest->size && !(step(&nesting, rest->data[end]) && rest->data[end] == ','))
        end++;
    *type = span_trim(span_slice(*rest, 1, end - 1));
    *rest = span_from(*rest, end);
    return type->size;
}

/* Reads text one character at a time, without its spaces. */
struct speller {
    struct span rest, word;
    bool is_loose;
};

/* What people write in another way than a demangler. */
static struct span respell(struct span word, struct span after) {
    static const char *const spellings[][2] = {{"const", ""},
                                               {"__restrict__", ""},
                                               {"__restrict", ""},
                                               {"size_t", "unsignedlong"},
                                               {"uint64_t", "unsignedlong"},
                                               {"int64_t", "long"},
                                               {"uint32_t", "unsignedint"},
                                               {"int32_t", "int"},
                                               {"uint16_t", "unsignedshort"},
                                               {"int16_t", "short"},
                                               {"uint8_t", "unsignedchar"},
                                               {"int8_t", "signedchar"}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (span_is(word, spellings[i][0]))
            return span_of_string(spellings[i][1]);
    after = span_trim(after);
    if (span_is(word, "unsigned") && after.size && !is_identifier_char(after.data[0]))
        return span_of_string("unsignedint");
    while (word.data[0] <= '9' && strchr("uUlL", word.data[word.size - 1]))
        word.size--; /* the suffix of a number */
    return word;
}

/* 0 at the end. */
static uint8_t next_char(struct speller *speller) {
    while (speller->word.size == 0 && speller->rest.size) {
        struct span rest = speller->rest;
        size_t size = 0;
        while (size < rest.size && is_identifier_char(rest.data[size]))
            size++;
        speller->word = span_at_most(rest, size ? size : 1);
        speller->rest = span_from(rest, speller->word.size);
        if (rest.data[0] <= ' ')
            speller->word.size = 0;
        else if (size && speller->is_loose)
            speller->word = respell(speller->word, speller->rest);
    }
    uint8_t c = speller->word.size ? speller->word.data[0] : 0;
    speller->word = span_from(speller->word, 1);
    return c;
}

static bool spells_the_same(struct span left, struct span right, bool is_loose) {
    struct speller first = {.rest = left, .is_loose = is_loose};
    struct speller second = {.rest = right, .is_loose = is_loose};
    for (uint8_t c; (c = next_char(&first)) == next_char(&second);)
        if (c == 0)
            return true;
    return false;
}

/* Whether `typed` is `name` without some of its outer namespaces. */
static bool is_inner_name(struct span typed, struct span name) {
    for (const uint8_t *scope; (scope = span_find(name, "::"));) {
        name = span_from(name, (size_t)(scope - name.data) + 2);
        if (spells_the_same(typed, name, false))
            return true;
    }
    return false;
}

static size_t count_const(struct span text) {
    size_t count = 0;
    for (const uint8_t *at; (at = span_find(text, "const")); count++)
        text = span_from(text, (size_t)(at - text.data) + 1);
    return count;
}

/* People put const before a type, and a demangler after it. */
static bool group_agrees(struct span typed, struct span kernel, bool is_loose) {
    return !typed.size ||
           (spells_the_same(typed, kernel, is_loose) && count_const(typed) == count_const(kernel));
}

static bool groups_agree(const struct signature *typed, const struct signature *kernel,
                         bool is_loose) {
    bool is_void = spells_the_same(typed->params, span_of_string("(void)"), false);
    struct span params = is_void ? span_of_string("()") : typed->params;
    return group_agrees(typed->template_args, kernel->template_args, is_loose) &&
           group_agrees(params, kernel->params, is_loose);
}

unsigned signature_match(const struct signature *typed, const struct signature *kernel) {
    bool is_whole = spells_the_same(typed->name, kernel->name, false);
    if (!is_whole && !is_inner_name(typed->name, kernel->name))
        return 0;
    bool is_exact = groups_agree(typed, kernel, false);
    if (!is_exact && !groups_agree(typed, kernel, true))
        return 0;
    /* A bare name stands for a template and a function alike. With parameters, it is all that
     * there is to type for the function. */
    bool is_complete = typed->params.size && !kernel->template_args.size;
    return 1U + is_exact + 2U * is_complete + 4U * is_whole;
}
