/* `fatrt check`: says whether files run on each GPU, and if not, why. */
#include "fatbin/inspect/check/gpu.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/display.h"
#include "tools/cli/common/progress.h"
#include "tools/cli/inspect/check_report.h"
#include "tools/cli/inspect/gpu_list.h"
#include "tools/cli/inspect/order_note.h"

static const char usage[] =
    "usage: fatrt check [--gpu TARGET]... [--driver CUDA_VERSION] [--strict] [--require native]\n"
    "                   [--all] [--json] [OPTION...] PATH...\n"
    "\n"
    "Says whether all, some or none of each file's GPU code runs on each GPU, what is missing,\n"
    "and the oldest driver that will do. The exit status is 1 if code is missing with no\n"
    "evidence that it was left out on purpose, or if no file has code for a GPU that you name.\n"
    "\n"
    "  --gpu TARGET      sm_90, 90, 9.0, gfx942, gfx90a:xnack+, or a list (default: local GPUs)\n"
    "  --driver VERSION  such as 12.4; code that is too new for it does not run\n"
    "  --strict          exit with 1 for code that was left out on purpose, too\n"
    "  --require native  PTX and SPIR-V do not count\n"
    "  --all             each container and each kernel affected\n"
    "  --json            the same as JSON\n" SEARCH_USAGE "\n"
    "example: fatrt check --gpu '8.0;9.0' --driver 12.4 dist/model.whl\n";

struct request {
    struct command_search search;
    struct gpus gpus;
    fatrt_check_options options;
    bool all, as_json;
    struct json json;
    bool has_open_file; /* in the JSON */
};

static bool apply_option(void *data, int option) {
    struct request *request = data;
    switch (option) {
    case 'g':
        return gpus_add_list(&request->gpus, optarg);
    case 'd':
        return fatrt_driver_parse(optarg, &request->options.driver_version) == FATRT_OK ||
               print_error("--driver: %s", fatrt_inspect_error());
    case 'r':
        request->options.require_native = 1;
        return read_choice("--require", &(const char *){"native"}, 1) == 0;
    case 's':
        request->options.strict = 1;
        return true;
    case 'a':
        return request->all = true;
    case 'j':
        return request->as_json = true;
    default:
        return inputs_apply_option(&request->search, option);
    }
}

static void open_file_object(struct request *request, const char *path) {
    if (request->has_open_file)
        return;
    json_open(&request->json, NULL, '{');
    json_string(&request->json, "path", path);
    json_open(&request->json, "verdicts", '[');
    request->has_open_file = true;
}

static void show_check(void *user, const char *path, const fatrt_file *file, size_t gpu,
                       const fatrt_check *check) {
    struct request *request = user;
    struct input input = {path, file, fatrt_file_describe(file)};
    struct checked checked = {&input, request->gpus.list[gpu].name, check, request->options.strict};
    if (fatrt_check_describe(check)->coverage == FATRT_COVERAGE_SKIPPED)
        return;
    progress_clear();
    if (request->as_json)
        open_file_object(request, path);
    request->search.has_failed |= !(request->as_json ? verdicts_write(&checked, &request->json)
                                                     : verdicts_print(&checked, request->all));
}

static bool end_file(struct command_search *search, const struct input *input) {
    struct request *request = (struct request *)search;
    if (!request->as_json) {
        order_note_print(input, request->all);
        return true;
    }
    open_file_object(request, input->path);
    json_close(&request->json, ']');
    order_note_write(input, &request->json);
    json_close(&request->json, '}');
    request->has_open_file = false;
    return true;
}

static void print_oldest_driver(const char *gpu, const fatrt_gpu_summary *summary) {
    uint32_t version = summary->oldest_driver;
    if (version == FATRT_DRIVER_UNKNOWN)
        printf("oldest driver for %s: newer than CUDA %s, the last that this fatrt knows", gpu,
               cuda_version_name(newest_known_driver()).chars);
    else
        printf("oldest driver for %s: CUDA %s", gpu, cuda_version_name(version).chars);
    if (driver_branch(version))
        printf(" (driver %u)", driver_branch(version));
    fputs(", for ", stdout);
    display_name(stdout, summary->driver_file);
    printf(": %s\n", summary->driver_reason);
}

static void write_gpus(struct request *request, const fatrt_summary *summary) {
    struct json *json = &request->json;
    json_close(json, ']');
    json_open(json, "gpus", '[');
    for (size_t gpu = 0; gpu < request->gpus.count; gpu++) {
        json_open(json, NULL, '{');
        json_string(json, "gpu", request->gpus.list[gpu].name);
        json_bool(json, "runs_code", fatrt_summary_gpu(summary, gpu)->runs_code);
        verdicts_write_driver(json, fatrt_summary_gpu(summary, gpu)->oldest_driver);
        json_close(json, '}');
    }
    json_end_report(json);
}

static void report_idle_gpus(const struct request *request, const fatrt_summary *summary,
                             const char *severity) {
    for (size_t gpu = 0; gpu < request->gpus.count; gpu++) {
        const fatrt_gpu_summary *row = fatrt_summary_gpu(summary, gpu);
        const char *name = request->gpus.list[gpu].name;
        const char *vendor = name[0] == 's' ? "NVIDIA" : "AMD";
        if (!row->has_code)
            report(severity, "nothing runs on %s: no file has %s code", name, vendor);
        else if (!row->runs_code && !fatrt_summary_describe(summary)->failed_count)
            report(severity,
                   "nothing runs on %s: the files' %s code is empty, or must be linked first", name,
                   vendor);
    }
}

static int check_paths(struct request *request, char *const *paths, int count, bool were_named) {
    const char *gpus[MAX_GPUS];
    for (size_t gpu = 0; gpu < request->gpus.count; gpu++)
        gpus[gpu] = request->gpus.list[gpu].name;
    fatrt_summary_options options = {.struct_size = sizeof options,
                                     .gpus = gpus,
                                     .gpu_count = request->gpus.count,
                                     .check = &request->options,
                                     .search = inputs_prepare(&request->search),
                                     .on_check = show_check,
                                     .any_gpu = !were_named};
    fatrt_summary *summary = NULL;
    bool was_read =
        inputs_finish(&request->search, fatrt_summary_open((const char *const *)paths,
                                                           (size_t)count, &options, &summary));
    if (!summary)
        return EXIT_ERROR;
    if (request->as_json)
        write_gpus(request, summary);
    for (size_t gpu = 0; gpu < request->gpus.count && !request->as_json; gpu++)
        if (fatrt_summary_gpu(summary, gpu)->oldest_driver)
            print_oldest_driver(gpus[gpu], fatrt_summary_gpu(summary, gpu));
    if (was_read)
        report_idle_gpus(request, summary, were_named ? "error" : "warning");
    bool passes = fatrt_summary_describe(summary)->passes;
    fatrt_summary_close(summary);
    return !was_read ? EXIT_ERROR : passes ? EXIT_OK : EXIT_NO;
}

int command_check(int argc, char **argv) {
    static const struct option options[] = {{"gpu", required_argument, NULL, 'g'},
                                            {"driver", required_argument, NULL, 'd'},
                                            {"require", required_argument, NULL, 'r'},
                                            {"strict", no_argument, NULL, 's'},
                                            {"all", no_argument, NULL, 'a'},
                                            {"json", no_argument, NULL, 'j'},
                                            SEARCH_OPTIONS,
                                            {0}};
    static struct request request = {.search.visit = end_file,
                                     .options.struct_size = sizeof request.options};
    int status = EXIT_OK;
    if (!read_options(&(struct syntax){usage, "a PATH", options, apply_option, false}, argc, argv,
                      &request, &status))
        return status;
    bool were_named = request.gpus.count;
    if (!were_named && !gpus_add_local(&request.gpus, &request.options.driver_version))
        return EXIT_ERROR;
    if (request.as_json)
        request.json = json_begin_report("files");
    return check_paths(&request, argv + optind, argc - optind, were_named);
}
