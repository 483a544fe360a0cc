/* What a log says of a process's command line. People attach logs to bug reports, and an argument
 * may be a key or a token. */
#include "tools/trace/log_format/log_format.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* The interpreter's name without a version, as "python" for /usr/bin/python3.13t, or null. */
static const char *interpreter_named(struct span program) {
    static const char *const names[] = {"python", "pypy", "sh",   "bash",    "dash",  "zsh",
                                        "perl",   "ruby", "node", "Rscript", "julia", "lua"};
    const uint8_t *slash = program.size ? memrchr(program.data, '/', program.size) : NULL;
    struct span name = span_from(program, slash ? (size_t)(slash + 1 - program.data) : 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct span version = span_from(name, strlen(names[i]));
        if (span_starts_with(name, names[i]) &&
            (!version.size || (version.data[0] >= '0' && version.data[0] <= '9')))
            return names[i];
    }
    return NULL;
}

static bool is_file(struct span word) {
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%.*s", (int)word.size, word.data);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void add_word(struct text *out, const char *before, struct span word) {
    text_put_string(out, before);
    if (word.size)
        text_put(out, (const char *)word.data, word.size);
}

/* Options with one dash may be joined, and the last of them takes the value, as in python -um NAME.
 */
static uint8_t last_letter(struct span option) {
    return span_starts_with(option, "--") ? 0 : option.data[option.size - 1];
}

void describe_command(struct span words, char separator, bool is_here, struct text *out) {
    struct span program = span_cut(&words, separator);
    const char *interpreter = interpreter_named(program);
    bool is_python = interpreter && interpreter[0] == 'p' && interpreter[1] == 'y';
    text_clear(out);
    add_word(out, "", program);
    /* A word after an option may be its value, unless a file has that name. */
    for (bool after_option = false; interpreter && words.size;) {
        struct span word = span_cut(&words, separator);
        bool is_option = span_starts_with(word, "-");
        if (is_python && span_starts_with(word, "-m") && word.size > 2)
            add_word(out, " -m ", span_from(word, 2));
        else if (is_option && is_python && last_letter(word) == 'm')
            add_word(out, " -m ", span_cut(&words, separator));
        else if (!is_option && (is_here ? is_file(word) : !after_option))
            add_word(out, " ", word);
        else if (is_option ? last_letter(word) != 'c' && last_letter(word) != '-' : after_option) {
            after_option = is_option;
            continue;
        }
        return;
    }
}
