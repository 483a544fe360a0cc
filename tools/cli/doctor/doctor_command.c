/* `fatrt doctor`: says whether a program or a Python environment runs on this machine's GPUs, and
 * if not, what to do. */
#include "tools/cli/common/child.h"
#include "tools/cli/common/command.h"
#include "tools/cli/doctor/report/report.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

static const char usage[] =
    "usage: fatrt doctor [--json] [--timeout SECONDS] [PATH... | -- COMMAND [ARG...]]\n"
    "\n"
    "Says whether files, a command or the active Python environment run on this machine's GPUs.\n"
    "It shows the GPUs, the driver and the libraries that would be loaded, and ends with the one\n"
    "thing to do. The command is not run. The exit status is 1 if something is wrong.\n"
    "\n"
    "  --timeout SECONDS  how long a driver or Python may take to answer (default: 20)\n"
    "  --json             the same as JSON\n"
    "\n"
    "example: fatrt doctor -- python train.py\n";

enum {
    DEFAULT_SECONDS = 20,
    MAX_SECONDS = 3600
};

struct request {
    bool as_json;
    unsigned seconds;
};

static bool apply_option(void *data, int option) {
    struct request *request = data;
    if (option == 'j')
        return request->as_json = true;
    struct span digits = span_of_string(optarg);
    uint64_t seconds = 0;
    if (!span_take_number(&digits, &seconds) || digits.size || !seconds || seconds > MAX_SECONDS)
        return print_error("--timeout takes 1 to %d whole seconds, not \"%s\"", MAX_SECONDS,
                           optarg);
    request->seconds = (unsigned)seconds;
    return true;
}

/* How many words at the start of a command only set its environment: `env` with its options, and
 * assignments. */
static size_t count_settings(char *const *command) {
    bool has_env = strcmp(path_basename(command[0]), "env") == 0;
    size_t count = has_env;
    for (const char *word; (word = command[count]); count++)
        if (has_env && command[count + 1] && is_one_of(word, "-u --unset -C --chdir"))
            count++;
        else if (has_env && word[0] == '-' ? after_prefix(word, "-S") || after_prefix(word, "--s")
                                           : word[strcspn(word, "=/")] != '=')
            break;
    return count;
}

/* Starts again under env, since the loader and the driver read their variables at the start. */
static int run_with_settings(char *const *argv, char *const *command, size_t count) {
    static struct string_list words;
    char self[PATH_MAX];
    if (!command[count] || command[count][0] == '-') {
        print_error("env is not followed by a plain command; see fatrt doctor --help");
        return EXIT_ERROR;
    }
    if (!realpath("/proc/self/exe", self)) {
        cannot_read("/proc/self/exe", errno);
        return EXIT_ERROR;
    }
    if (strchr(command[0], '='))
        string_list_add(&words, "env");
    for (size_t i = 0; i < count; i++)
        string_list_add(&words, command[i]);
    string_list_add(&words, self);
    for (char *const *word = argv; *word; word++)
        if (word < command || word >= command + count)
            string_list_add(&words, *word);
    return child_exec(words.items);
}

static bool read_subject(struct subject *subject, char *const *paths, int count,
                         char *const *command) {
    bool was_read = true;
    subject->is_named = count || command;
    if (command)
        return subject_add_command(subject, command);
    for (int i = 0; i < count; i++)
        was_read &= subject_add_path(subject, paths[i]);
    return count ? was_read : subject_add_active_python(subject);
}

int command_doctor(int argc, char **argv) {
    static const struct option options[] = {{"timeout", required_argument, NULL, 't'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    static struct diagnosis diagnosis;
    struct request request = {.seconds = DEFAULT_SECONDS};
    int status = EXIT_OK;
    int ours = 1;
    while (ours < argc && strcmp(argv[ours], "--") != 0)
        ours++;
    if (!read_options(&(struct syntax){usage, NULL, options, apply_option, false}, ours, argv,
                      &request, &status))
        return status;
    char *const *command = ours < argc ? argv + ours + 1 : NULL;
    if (command && (!command[0] || optind < ours)) {
        print_error("%s; see fatrt doctor --help",
                    command[0] ? "give paths or a COMMAND, not both" : "a COMMAND is missing");
        return EXIT_ERROR;
    }
    if (command && count_settings(command))
        return run_with_settings(argv, command, count_settings(command));
    diagnosis.subject.seconds = request.seconds;
    if (!read_subject(&diagnosis.subject, argv + optind, ours - optind, command))
        return EXIT_ERROR;
    subject_finish(&diagnosis.subject);
    diagnose(&diagnosis);
    (request.as_json ? report_print_json : report_print_text)(&diagnosis);
    return diagnosis.has_unread_input ? EXIT_ERROR : first_error(&diagnosis) ? EXIT_NO : EXIT_OK;
}
