/* Declares what the commands share: exit statuses, messages, option parsing, and their entry
 * points. */
#ifndef TOOLS_CLI_COMMON_COMMAND_H
#define TOOLS_CLI_COMMON_COMMAND_H

#include "util/text.h"

#include <fatrt/inspect.h>

#include <getopt.h>

enum {
    EXIT_OK = 0,
    EXIT_NO = 1,   /* the answer is no */
    EXIT_ERROR = 2 /* bad usage, or a file that cannot be read or written */
};

/* These write one line to standard error. print_error returns false. */
bool print_error(const char *format, ...) PRINTF_LIKE(1);
/* `severity` is "error" or "warning". */
void report(const char *severity, const char *format, ...) PRINTF_LIKE(2);
void print_warning(const char *format, ...) PRINTF_LIKE(1);
/* These print an error for an errno value, and return false. */
bool cannot_read(const char *path, int error);
bool cannot_write(const char *path, int error);
/* Returns the result of an allocation. If that is null, it prints an error and exits. */
void *or_exit(void *allocated) __attribute__((returns_nonnull));

/* The syntax of a command. Each has --help, and -o if `output` is among its options. */
struct syntax {
    const char *usage;
    const char *operand; /* "a PATH", or null if there may be none */
    const struct option *options;
    /* Takes an option, with its value in optarg. It prints an error for a bad one. */
    bool (*apply)(void *request, int option);
    bool runs_a_program; /* so that the options end at the first operand */
};

/* Reads the options, and leaves optind at the operands. An operand
 * "-" becomes /dev/stdin. If it returns false, the command should exit with `status`. */
bool read_options(const struct syntax *syntax, int argc, char **argv, void *request, int *status);

/* The index of optarg among the choices, ignoring case. Otherwise it prints an error and returns
 * -1. */
int read_choice(const char *option, const char *const *choices, size_t count);

/* Reads the value of --compress. It prints an error for a bad one. */
bool read_compression(fatrt_compression *compression);

/* argv[0] is the command's name. Returns an exit status. */
typedef int command_fn(int argc, char **argv);
command_fn command_embed, command_list, command_check, command_doctor, command_size,
    command_extract, command_pack, command_prune, command_cc, command_repl, command_trace,
    command_warm, command_report;

#endif
