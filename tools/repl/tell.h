/* Messages for the person at the prompt. */
#ifndef TOOLS_REPL_TELL_H
#define TOOLS_REPL_TELL_H

#include "fatbin/span.h"
#include "fatbin/text.h"

/* Adds a symbol's name, demangled if the process can. */
void text_add_symbol(struct text *text, struct span mangled);

/* Writes "fatrt: SYMBOL: MESSAGE" to standard error. */
void tell(const char *symbol, const char *message);

#endif
