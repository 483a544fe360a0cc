/* Messages for the person at the prompt. */
#include "tools/repl/prompt_message.h"

#include "tools/preload/next_symbol.h"
#include "util/write_signals.h"

#include <stdio.h>
#include <stdlib.h>

void text_add_symbol(struct text *text, struct span mangled) {
    demangle_fn *demangle = (demangle_fn *)next_symbol("__cxa_demangle", NULL);
    char *name = strndup((const char *)mangled.data, mangled.size);
    char *plain = name && demangle && span_starts_with(mangled, "_Z")
                      ? demangle(name, NULL, NULL, &(int){0})
                      : NULL;
    text_add(text, "%s", plain ? plain : name ? name : "?");
    free(plain);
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
