/* A list of strings, such as a command line. */
#include "tools/cli/common/string_list.h"

#include "tools/cli/common/command.h"

#include <stdio.h>
#include <stdlib.h>

static const char *take(struct string_list *strings, char *string) {
    if (strings->count + 2 > strings->capacity) {
        strings->capacity = 2 * strings->capacity + 16;
        strings->items =
            (char **)reallocarray((void *)strings->items, strings->capacity, sizeof string);
    }
    if (!string || !strings->items) {
        print_error("out of memory");
        exit(EXIT_ERROR);
    }
    strings->items[strings->count++] = string;
    strings->items[strings->count] = NULL;
    return string;
}

const char *string_list_add(struct string_list *strings, const char *string) {
    return take(strings, strdup(string));
}

const char *string_list_add_span(struct string_list *strings, struct span string) {
    return take(strings, strndup(string.size ? (const char *)string.data : "", string.size));
}

const char *string_list_format(struct string_list *strings, const char *format, ...) {
    char *string = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&string, format, args);
    va_end(args);
    return take(strings, length < 0 ? NULL : string);
}

void string_list_add_all(struct string_list *strings, const struct string_list *more) {
    for (size_t i = 0; i < more->count; i++)
        string_list_add(strings, more->items[i]);
}

size_t string_list_find(const struct string_list *strings, const char *string) {
    for (size_t i = strings->count; i-- > 0;)
        if (strcmp(strings->items[i], string) == 0)
            return i;
    return strings->count;
}

void string_list_add_once(struct string_list *strings, const char *string) {
    if (string_list_find(strings, string) == strings->count)
        string_list_add(strings, string);
}

void string_list_truncate(struct string_list *strings, size_t count) {
    while (strings->count > count) {
        free(strings->items[--strings->count]);
        strings->items[strings->count] = NULL;
    }
}

void string_list_free(struct string_list *strings) {
    string_list_truncate(strings, 0);
    free((void *)strings->items);
    *strings = (struct string_list){0};
}

bool is_one_of(const char *string, const char *list) {
    for (struct span rest = span_of_string(list); rest.size;)
        if (span_is(span_cut(&rest, ' '), string))
            return true;
    return false;
}
