/* Messages for the person at the prompt. */
#ifndef TOOLS_REPL_PROMPT_MESSAGE_H
#define TOOLS_REPL_PROMPT_MESSAGE_H

#include "util/span.h"
#include "util/text.h"

/* Adds a symbol's name, demangled unless that would be too long. */
void text_add_symbol(struct text *text, struct span mangled);

/* Writes "fatrt: SYMBOL: MESSAGE" to standard error. */
void report_symbol(const char *symbol, const char *message);

#endif
