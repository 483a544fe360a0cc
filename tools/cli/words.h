/* A list of strings, such as a command line. */
#ifndef TOOLS_CLI_WORDS_H
#define TOOLS_CLI_WORDS_H

#include "fatbin/blob.h"
#include "fatbin/text.h"

/* Starts zeroed, and owns its strings. Running out of memory ends the program with status 2. */
struct words {
    char **items; /* with a null after the last, once there is one */
    size_t count, capacity;
};

/* These return the copy. */
const char *words_add(struct words *words, const char *word);
const char *words_add_span(struct words *words, struct span word);
const char *words_format(struct words *words, const char *format, ...) PRINTF_LIKE(2);

void words_add_all(struct words *words, const struct words *more);
void words_add_once(struct words *words, const char *word);
/* The index of the word, or else the count. */
size_t words_find(const struct words *words, const char *word);
/* Keeps the first `count`. */
void words_truncate(struct words *words, size_t count);
void words_free(struct words *words);

/* Whether `word` is among those of `list`, which are separated by spaces. */
bool is_one_of(const char *word, const char *list);
#endif
