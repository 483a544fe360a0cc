/* Messages for the person at the prompt. */
#include "tools/repl/prompt_message.h"

#include "tools/demangle/demangle.h"
#include "util/write_signals.h"

#include <stdio.h>
#include <stdlib.h>

void text_add_symbol(struct text *text, struct span mangled) {
    char plain[TEXT_CAPACITY / 2];
    char *name = strndup((const char *)mangled.data, mangled.size);
    bool is_whole = name && demangle(name, plain, sizeof plain) == DEMANGLED_WHOLE;
    text_add(text, "%s", is_whole ? plain : name ? name : "?");
    free(name);
}

void report_symbol(const char *symbol, const char *message) {
    struct text name;
    struct write_signals signals;
    text_clear(&name);
    text_add_symbol(&name, span_of_string(symbol));
    write_signals_block(&signals);
    fflush(stdout);
    fprintf(stderr, "fatrt: %s: %s\n", name.chars, message);
    write_signals_discard(&signals);
}
