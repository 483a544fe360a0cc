/* A list of strings, such as a command line. */
#include "tools/cli/words.h"

#include "tools/cli/command.h"

#include <stdio.h>
#include <stdlib.h>

static const char *take(struct words *words, char *word) {
    if (words->count + 2 > words->capacity) {
        words->capacity = 2 * words->capacity + 16;
        words->items = (char **)reallocarray((void *)words->items, words->capacity, sizeof word);
    }
    if (!word || !words->items) {
        complain("out of memory");
        exit(EXIT_TROUBLE);
    }
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
    return word;
}

const char *words_add(struct words *words, const char *word) {
    return take(words, strdup(word));
}

const char *words_add_span(struct words *words, struct span word) {
    return take(words, strndup(word.size ? (const char *)word.data : "", word.size));
}

const char *words_format(struct words *words, const char *format, ...) {
    char *word = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&word, format, args);
    va_end(args);
    return take(words, length < 0 ? NULL : word);
}

void words_add_all(struct words *words, const struct words *more) {
    for (size_t i = 0; i < more->count; i++)
        words_add(words, more->items[i]);
}

size_t words_find(const struct words *words, const char *word) {
    for (size_t i = words->count; i-- > 0;)
        if (strcmp(words->items[i], word) == 0)
            return i;
    return words->count;
}

void words_add_once(struct words *words, const char *word) {
    if (words_find(words, word) == words->count)
        words_add(words, word);
}

void words_truncate(struct words *words, size_t count) {
    while (words->count > count) {
        free(words->items[--words->count]);
        words->items[words->count] = NULL;
    }
}

void words_free(struct words *words) {
    words_truncate(words, 0);
    free((void *)words->items);
    *words = (struct words){0};
}

bool is_one_of(const char *word, const char *list) {
    for (struct span rest = span_of_string(list); rest.size;)
        if (span_is(span_cut(&rest, ' '), word))
            return true;
    return false;
}
