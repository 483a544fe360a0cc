/* Prints the commands' errors and warnings, and parses their options. */
#include "tools/cli/common/command.h"

#include "tools/cli/common/display.h"
#include "tools/cli/common/progress.h"
#include "util/span.h"

#include <stdlib.h>
#include <string.h>

static void print_message(const char *severity, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

static void print_message(const char *severity, const char *format, va_list args) {
    struct text message;
    text_clear(&message);
    text_add_va(&message, format, args);
    fflush(stdout);
    flockfile(stderr);
    progress_clear();
    fprintf(stderr, "fatrt: %s: ", severity);
    /* Where the format has no newline, any in the message is part of a name. */
    (strchr(format, '\n') ? display_lines : display_name)(stderr, message.chars);
    fputc('\n', stderr);
    funlockfile(stderr);
}

bool print_error(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_message("error", format, args);
    va_end(args);
    return false;
}

void report(const char *severity, const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_message(severity, format, args);
    va_end(args);
}

bool cannot_read(const char *path, int error) {
    return print_error("%s: cannot read it: %s", path, error_text(error));
}

bool cannot_write(const char *path, int error) {
    return print_error("%s: cannot write it: %s", path, error_text(error));
}

void print_warning(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_message("warning", format, args);
    va_end(args);
}

void *or_exit(void *allocated) {
    if (allocated)
        return allocated;
    print_error("out of memory");
    exit(EXIT_ERROR);
}

static bool has_option(const struct syntax *syntax, int value) {
    const struct option *option = syntax->options;
    while (option->name && option->val != value)
        option++;
    return option->name;
}

static bool refuse_option(int option, char *const *argv) {
    const char *arg = argv[optind - 1];
    if (option == ':')
        return print_error("%s needs a value", arg);
    if (strncmp(arg, "--", 2) != 0 && optopt)
        return print_error("-%c is not an option; see fatrt %s --help", optopt, argv[0]);
    return print_error("%s is not an option; see fatrt %s --help", arg, argv[0]);
}

bool read_options(const struct syntax *syntax, int argc, char **argv, void *request, int *status) {
    const char *letters = has_option(syntax, 'o') ? "+:o:h" : "+:h";
    letters += !syntax->runs_a_program;
    *status = EXIT_ERROR;
    for (int option; (option = getopt_long(argc, argv, letters, syntax->options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(syntax->usage, stdout);
            *status = EXIT_OK;
            return false;
        }
        if (option == ':' || option == '?' ? !refuse_option(option, argv)
                                           : !syntax->apply(request, option))
            return false;
    }
    static char standard_input[] = "/dev/stdin";
    for (int i = optind; i < argc && !syntax->runs_a_program; i++)
        if (strcmp(argv[i], "-") == 0)
            argv[i] = standard_input;
    return optind < argc || !syntax->operand ||
           print_error("%s is missing; see fatrt %s --help", syntax->operand, argv[0]);
}

int read_choice(const char *option, const char *const *choices, size_t count) {
    struct text wanted;
    text_clear(&wanted);
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(optarg, choices[i]) == 0)
            return (int)i;
        text_add(&wanted, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", choices[i]);
    }
    print_error("%s takes %s, not \"%s\"", option, wanted.chars, optarg);
    return -1;
}

bool read_compression(fatrt_compression *compression) {
    static const char *const names[] = {"none", "lz4", "zstd"};
    static const fatrt_compression values[] = {FATRT_COMPRESSION_NONE, FATRT_COMPRESSION_LZ4,
                                               FATRT_COMPRESSION_ZSTD};
    int choice = read_choice("--compress", names, COUNT_OF(names));
    *compression = values[choice < 0 ? 0 : choice];
    return choice >= 0;
}
