/* Prints names, symbols, commands and sizes for people, escaping whatever could control a
 * terminal. */
#ifndef TOOLS_CLI_COMMON_DISPLAY_H
#define TOOLS_CLI_COMMON_DISPLAY_H

#include "util/text.h"

#include <stdint.h>
#include <stdio.h>

/* The length of the valid UTF-8 sequence at `text`, and its code point; 0 if there is none. */
size_t utf8_decode(const char *text, uint32_t *code_point);

/* Writes a name, with control characters and stray bytes as \xNN. */
void display_name(FILE *out, const char *name);
/* The same, but for a message, whose newlines stay. */
void display_lines(FILE *out, const char *message);
/* The same for a symbol, which is demangled unless that would be too long. */
void display_symbol(FILE *out, const char *mangled);

/* Writes a command, quoted so that a shell would read the same arguments. */
void display_command(FILE *out, char *const *argv);

struct size_text {
    char chars[16];
};

/* "912 B", "5.1 kB", "207 MB" */
struct size_text size_text(uint64_t bytes);

#endif
