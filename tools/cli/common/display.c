/* Prints names, symbols, commands and sizes for people, escaping whatever could control a
 * terminal. */
#include "tools/cli/common/display.h"

#include "tools/demangle/demangle.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEMANGLED_SIZE = 64 << 10
};

size_t utf8_decode(const char *text, uint32_t *code_point) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = bytes[0] < 0x80   ? 1
                    : bytes[0] < 0xc0 ? 0
                    : bytes[0] < 0xe0 ? 2
                    : bytes[0] < 0xf0 ? 3
                    : bytes[0] < 0xf8 ? 4
                                      : 0;
    uint32_t value = length > 1 ? bytes[0] & (0x7fU >> length) : bytes[0];
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    *code_point = value;
    return value < least[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000)
               ? 0
               : length;
}

/* The last two ranges reverse the direction of what follows. */
static bool is_control(uint32_t c) {
    return c < ' ' || (c >= 0x7f && c < 0xa0) || (c >= 0x202a && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

static void display(FILE *out, const char *text, bool newlines) {
    const char *plain = text;
    for (uint32_t c = 0; *text;) {
        size_t length = utf8_decode(text, &c);
        if (length && (!is_control(c) || (newlines && c == '\n'))) {
            text += length;
            continue;
        }
        fwrite(plain, 1, (size_t)(text - plain), out);
        fprintf(out, "\\x%02x", (unsigned char)*text);
        plain = ++text;
    }
    fputs(plain, out);
}

void display_name(FILE *out, const char *name) {
    display(out, name, false);
}

void display_lines(FILE *out, const char *message) {
    display(out, message, true);
}

void display_command(FILE *out, char *const *argv) {
    static const char plain[] =
        "%+,-./:=@_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    for (const char *gap = ""; *argv; argv++, gap = " ") {
        const char *quote = (*argv)[0] && !(*argv)[strspn(*argv, plain)] ? "" : "'";
        fprintf(out, "%s%s", gap, quote);
        for (char *rest = *argv, *part; (part = strndup(rest, strcspn(rest, "'"))); rest++) {
            display_name(out, part);
            rest += strlen(part);
            free(part);
            if (!*rest)
                break;
            fputs("'\\''", out);
        }
        fputs(quote, out);
    }
}

void display_symbol(FILE *out, const char *mangled) {
    char name[MAX_DEMANGLED_SIZE];
    display_name(out, demangle(mangled, name, sizeof name) == DEMANGLED_WHOLE ? name : mangled);
}

struct size_text size_text(uint64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    struct size_text text;
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 999.5; unit++)
        value /= 1000;
    snprintf(text.chars, sizeof text.chars, "%.*f %s", unit && value < 99.95, value, units[unit]);
    return text;
}
