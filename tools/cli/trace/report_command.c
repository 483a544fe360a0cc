/* `fatrt report`: merges the logs of `fatrt trace -o`. */
#include "tools/cli/common/command.h"
#include "tools/cli/common/output.h"
#include "tools/cli/trace/places.h"
#include "tools/cli/trace/render.h"

static const char usage[] =
    "usage: fatrt report [--json] [--timeline FILE] TRACE...\n"
    "\n"
    "Merges the logs that `fatrt trace -o` wrote, of any number of processes. The exit status is\n"
    "1 if they hold a finding, or if a process was not watched.\n"
    "\n"
    "  --json           write JSON in place of text\n"
    "  --timeline FILE  also write the calls and findings as a timeline, which Perfetto opens\n"
    "\n"
    "example: fatrt report --timeline run.json run.*.log\n";

struct request {
    bool json;
    const char *timeline;
};

static bool apply(void *data, int option) {
    struct request *request = data;
    if (option == 'j')
        request->json = true;
    else
        request->timeline = optarg;
    return !request->timeline || request->timeline[0] || print_error("--timeline needs a file");
}

static bool is_timeline(struct span bytes) {
    return span_starts_with(bytes, "{\"traceEvents\": [");
}

int command_report(int argc, char **argv) {
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"timeline", required_argument, NULL, 't'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct request request = {0};
    struct logs logs = {0};
    struct string_list strings = {0};
    int status = EXIT_OK;
    if (!read_options(&(struct syntax){usage, "a TRACE", options, apply, false}, argc, argv,
                      &request, &status))
        return status;
    if (request.timeline &&
        !output_may_replace(request.timeline, &(struct file_kind){"a timeline", is_timeline},
                            argv + optind))
        return EXIT_ERROR;
    int read = 0;
    for (int i = optind; i < argc; i++)
        read += logs_read(&logs, argv[i]);
    if (read < argc - optind)
        logs_add_unwatched(&logs, "what was in a log that could not be read");
    struct totals totals = logs_conclude(&logs);
    places_add_lines_to_logs(&logs, &strings);
    bool has_input = read || logs_process_count(&logs);
    if (request.json) {
        render_json(&logs, &totals);
    } else if (has_input) {
        render_remarks(stdout, &logs, false);
        render_summary(stdout, &logs, &totals, true);
    }
    bool written = !request.timeline || !has_input || render_timeline(request.timeline, &logs);
    logs_free(&logs);
    string_list_free(&strings);
    return read < argc - optind || !written      ? EXIT_ERROR
           : totals.findings || totals.unwatched ? EXIT_NO
                                                 : EXIT_OK;
}
