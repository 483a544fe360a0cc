/* `fatrt warm`: runs a command with the kernels of a list loaded ahead, and may add to the list. */
#include "tools/cli/common/child.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/install_paths.h"
#include "tools/cli/common/output.h"
#include "tools/warm/list/warm_list.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const char usage[] =
    "usage: fatrt warm [--record] FILE -- COMMAND [ARG...]\n"
    "\n"
    "Runs an unmodified CUDA or HIP program, and loads the kernels that FILE lists as each "
    "context\n"
    "starts. No first launch then stalls, or waits for a running kernel.\n"
    "\n"
    "  --record  also add the kernels that the program uses to FILE, which it makes if need be\n"
    "\n"
    "example: fatrt warm --record model.warm -- python serve.py\n";

static bool apply(void *records, int option) {
    (void)option;
    return *(bool *)records = true;
}

static bool tidy(const char *path, const struct warm_list *list) {
    struct blob text = {0};
    warm_list_write(list, &text);
    or_exit(text.failed ? NULL : text.data);
    bool is_written = output_write_file(path, blob_span(&text));
    blob_free(&text);
    return is_written;
}

/* Processes append lines in any order, and several may append the same. With `sorts`, the file is
 * replaced under its lock. */
static bool check_list(const char *path, bool records, bool sorts) {
    struct warm_list list = {0};
    struct stat status;
    struct text why;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return print_error("%s: a list must be a regular file, since each process reads it", path);
    int file = warm_file_open(path, records ? O_RDWR | O_CREAT : O_RDONLY);
    if (file < 0)
        return print_error("%s: cannot %s it: %s%s", path, records ? "write" : "read",
                           error_text(errno),
                           errno == ENOENT && !records ? "; make it with --record" : "");
    text_clear(&why);
    bool is_fine = (warm_list_read(file, &list, &why) || print_error("%s: %s", path, why.chars)) &&
                   (!sorts || tidy(path, &list));
    warm_list_free(&list);
    close(file);
    return is_fine;
}

static bool set_variables(const char *path, bool records) {
    char absolute[PATH_MAX];
    if (!realpath(path, absolute))
        return print_error("%s: %s", path, error_text(errno));
    return (setenv(WARM_VARIABLE, absolute, 1) == 0 &&
            setenv(RECORD_VARIABLE, records ? "1" : "0", 1) == 0) ||
           print_error("out of memory");
}

int command_warm(int argc, char **argv) {
    static const struct option options[] = {
        {"record", no_argument, NULL, 'r'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool records = false;
    int status = EXIT_OK;
    if (!read_options(&(struct syntax){usage, "a FILE and a COMMAND", options, apply, true}, argc,
                      argv, &records, &status))
        return status;
    const char *path = argv[optind];
    char *const *command = argv + optind + 1;
    for (; *command && strcmp(*command, "--record") == 0; command++)
        records = true;
    if (!*command || strcmp(*command++, "--") != 0 || !*command) {
        print_error("give the list's FILE, then --, then the COMMAND");
        return EXIT_ERROR;
    }
    if (!check_list(path, records, false) || !set_variables(path, records) ||
        !add_preload("libfatrt-warm.so"))
        return EXIT_ERROR;
    if (!records)
        return child_exec(command);
    signals_hold();
    status = child_run(command, NULL);
    return check_list(path, true, true) || status ? status : EXIT_ERROR;
}
