/* `fatrt trace`: runs a command under the preload, and prints a summary of all its processes. */
#include "tools/cli/common/child.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/install_paths.h"
#include "tools/cli/common/temporary.h"
#include "tools/cli/trace/orphans.h"
#include "tools/cli/trace/places.h"
#include "tools/cli/trace/printer.h"
#include "tools/cli/trace/render.h"
#include "util/process/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "usage: fatrt trace [--guard] [--blame] [--hang SECONDS] [-o FILE] [--error-exitcode N]\n"
    "                   -- COMMAND [ARG...]\n"
    "\n"
    "Watches an unmodified CUDA or HIP program and those that it starts. For each mistake and "
    "each\n"
    "call that fails, it says who made it, what led to it, and the fix.\n"
    "\n"
    "  --guard             keep stale and repeated releases from the driver\n"
    "  --blame             after a fault, name the launch with its arguments and its line\n"
    "  --hang SECONDS      explain a GPU call, dlopen, dlclose or exit that takes this long\n"
    "  -o, --output FILE   add to a log for `fatrt report`; %p is the pid, %q{VAR} a variable\n"
    "  --error-exitcode N  exit with N, up to 255, after a finding or if a process was not\n"
    "                      watched; else as the command does\n"
    "\n"
    "example: fatrt trace -o run.%q{RANK}.log -- torchrun --nproc-per-node 2 train.py\n";

struct request {
    bool guard, blame;
    const char *hang, *log;
    int finding_status;
};

static bool apply(void *data, int option) {
    struct request *request = data;
    if (option == 'g')
        request->guard = true;
    if (option == 'b')
        request->blame = true;
    if (option == 'H')
        request->hang = optarg;
    if (option == 'o')
        request->log = optarg;
    if (option != 'e')
        return true;
    struct span rest = span_trim(span_of_string(optarg));
    uint64_t number = 0;
    if (!span_take_number(&rest, &number) || rest.size || number > 255)
        return print_error("--error-exitcode takes a number up to 255, not \"%s\"", optarg);
    request->finding_status = (int)number;
    return true;
}

static bool set(const char *variable, const char *value) {
    return setenv(variable, value, 1) == 0 || print_error("out of memory");
}

/* The log is never truncated, since other ranks may be writing to it already. */
static bool open_log(const char *path) {
    struct stat status;
    bool is_pipe = stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
    int file = open(path, (is_pipe ? O_WRONLY : O_RDWR) | O_APPEND | O_CREAT | O_CLOEXEC, LOG_MODE);
    if (file < 0)
        return print_error("cannot write the log %s: %s", path, error_text(errno));
    if (is_pipe) /* left open, or its reader would see the end after the first record */
        return true;
    bool is_log = log_content(file) != HOLDS_OTHER;
    close(file);
    return is_log ||
           print_error("%s is no log, and is left as it is; name another file after -o", path);
}

/* Checks that the log can be written, as far as that is possible before %p and %q are known. */
static bool prepare_log(const char *pattern) {
    struct text path;
    const char *first_placeholder = strstr(pattern, "%p");
    if (!first_placeholder || (strstr(pattern, "%q") && strstr(pattern, "%q") < first_placeholder))
        first_placeholder = strstr(pattern, "%q");
    if (strcmp(pattern, "-") == 0)
        return print_error("-o -: standard output is the command's; name a file");
    if (!expand_log_name(pattern, &path) || !pattern[0])
        return print_error("-o %s: %s", pattern, pattern[0] ? path.chars : "the name is empty");
    if (!first_placeholder && !open_log(path.chars))
        return false;
    if (first_placeholder && !strchr(first_placeholder, '/') &&
        access(dirname(path.chars), W_OK) != 0)
        return print_error("cannot write the log %s: %s", pattern, error_text(errno));
    anchor_log_name(pattern, &path);
    return set(LOG_VARIABLE, path.chars);
}

/* Creates the collector, the file through which each process reports to us. A process that has
 * changed its user must reach it too, so it is world-writable. Its name is random, and is only in
 * the command's environment. */
static const char *make_collector(const char *directory, struct string_list *strings) {
    char absolute[PATH_MAX];
    uint64_t secret[2];
    if (!realpath(directory, absolute) || getentropy(secret, sizeof secret) != 0) {
        cannot_write(directory, errno);
        return NULL;
    }
    const char *path =
        string_list_format(strings, "%s/%016" PRIx64 "%016" PRIx64, absolute, secret[0], secret[1]);
    if (!open_log(path))
        return NULL;
    chmod(path, COLLECTOR_MODE); /* some file systems have no modes */
    chmod(absolute, 0711);
    return path;
}

/* The log gets this too, so that `fatrt report` gives the same result. */
static void add_unwatched(struct logs *logs, const char *text) {
    logs_add_unwatched(logs, text);
    log_append_for_run(NULL, getenv(LOG_VARIABLE), RECORD_UNWATCHED, text);
}

static bool is_incomplete(const char *collector) {
    struct stat status;
    return stat(collector, &status) == 0 &&
           (status.st_mode & ACCESSPERMS) == INCOMPLETE_COLLECTOR_MODE;
}

static int watch(const struct request *request, char *const *command, const char *directory,
                 const char *collector, struct string_list *strings) {
    struct logs logs = {0};
    struct string_list earlier = {0};
    struct string_list running = {0};
    struct printer printer = printer_start(directory);
    orphans_adopt(&earlier);
    int status = child_run(command, NULL);
    orphans_wait(&earlier, &running);
    printer_stop(printer);
    string_list_free(&earlier);
    if (!child_pid())
        return status;
    if (!logs_read(&logs, collector))
        add_unwatched(&logs, "anything: the command has removed our temporary file");
    else if (is_incomplete(collector))
        add_unwatched(&logs,
                      string_list_format(strings,
                                         "what a process could not write to %s, for lack of room "
                                         "or descriptors (see ulimit -f and -n)",
                                         temporary_root()));
    else if (logs.first_watched != (uint64_t)child_pid())
        add_unwatched(&logs,
                      string_list_format(strings,
                                         "the process %s: the preload did not start in it, as in a "
                                         "static or setuid program, or could not write to %s",
                                         command[0], temporary_root()));
    for (size_t i = 0; i < running.count; i++)
        add_unwatched(&logs, string_list_format(
                                 strings, "the rest of the process %s: it outlives the command",
                                 running.items[i]));
    struct totals totals = logs_conclude(&logs);
    if (!logs_process_count(&logs) && !totals.unwatched)
        log_append_for_run(NULL, getenv(LOG_VARIABLE), RECORD_WATCHED,
                           string_list_format(strings, "%d", (int)child_pid()));
    LOGS_EACH (const struct remark, remark, logs.remarks)
        if (remark->is_pending) {
            places_add_lines_to_logs(&logs, strings);
            render_remarks(stderr, &logs, true);
            break;
        }
    render_summary(stderr, &logs, &totals, request->hang || totals.findings);
    logs_free(&logs);
    string_list_free(&running);
    return (totals.findings || totals.unwatched) && request->finding_status
               ? request->finding_status
               : status;
}

/* An invalid setting is an error here, since the preload could only warn about it. */
static bool choose_switch(const char *variable, bool is_given) {
    return is_given
               ? set(variable, "1")
               : switch_setting(variable) >= 0 || print_error("%s takes " SWITCH_VALUES, variable);
}

static bool choose_hang_time(const char *given) {
    if (given && hang_setting(given) <= 0)
        return print_error("--hang takes " HANG_VALUES ", not \"%s\"", given);
    return given ? set(HANG_VARIABLE, given)
                 : hang_setting(getenv(HANG_VARIABLE)) >= 0 ||
                       print_error(HANG_VARIABLE " takes " HANG_VALUES);
}

int command_trace(int argc, char **argv) {
    static const struct option options[] = {{"guard", no_argument, NULL, 'g'},
                                            {"blame", no_argument, NULL, 'b'},
                                            {"hang", required_argument, NULL, 'H'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"error-exitcode", required_argument, NULL, 'e'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct request request = {0};
    struct string_list strings = {0};
    int status = EXIT_OK;
    if (!read_options(&(struct syntax){usage, "a COMMAND", options, apply, true}, argc, argv,
                      &request, &status))
        return status;
    if ((request.log && !prepare_log(request.log)) ||
        !choose_switch(GUARD_VARIABLE, request.guard) ||
        !choose_switch(BLAME_VARIABLE, request.blame) || !choose_hang_time(request.hang) ||
        !add_preload("libfatrt-trace.so"))
        return EXIT_ERROR;
    signals_hold();
    const char *directory = temporary_directory(NULL, &strings);
    const char *collector = directory ? make_collector(directory, &strings) : NULL;
    bool ready = collector && set(COLLECTOR_VARIABLE, collector);
    status = ready ? watch(&request, argv + optind, directory, collector, &strings) : EXIT_ERROR;
    temporary_directory_remove();
    string_list_free(&strings);
    return status; /* signals stay blocked: the command got them too, and we return its status */
}
