/* `fatrt check`: will this run on that GPU, and if not, why? */
#include "fatbin/inspect/check/gpu.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/display.h"
#include "tools/cli/common/string_list.h"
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
    "  --require native  PTX does not count\n"
    "  --all             each container and each kernel affected\n"
    "  --json            the same as JSON\n" SEARCH_USAGE "\n"
    "example: fatrt check --gpu '8.0;9.0' --driver 12.4 dist/model.whl\n";

/* What all files together say about one GPU. */
struct gpu_summary {
    bool has_code;  /* of its vendor */
    bool runs_code; /* of any file */
    uint32_t oldest_driver;
    const char *driver_file, *driver_reason;
};

struct request {
    struct search search;
    struct gpus gpus;
    fatrt_check_options options;
    bool all, as_json;
    struct json json;
    struct gpu_summary summaries[MAX_GPUS];
    struct string_list strings;
    bool refused;
};

static bool apply_option(void *data, int option) {
    struct request *request = data;
    switch (option) {
    case 'g':
        return gpus_add_list(&request->gpus, optarg);
    case 'd':
        return fatrt_driver_parse(optarg, &request->options.driver_version) == FATRT_OK ||
               complain("--driver: %s", fatrt_inspect_error());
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
        return search_apply_option(&request->search, option);
    }
}

static void add_to_summary(struct request *request, const struct input *input,
                           const fatrt_check_info *info, struct gpu_summary *summary) {
    request->refused |= !info->passes;
    summary->has_code = true;
    summary->runs_code |= info->native || info->jit;
    if (info->oldest_driver > summary->oldest_driver) {
        summary->oldest_driver = info->oldest_driver;
        summary->driver_file = string_list_add(&request->strings, input->path);
        summary->driver_reason = string_list_add(&request->strings, info->driver_reason);
    }
}

/* Damage to the framing has been reported when the file was opened. */
static bool report_damage(const struct input *input, const fatrt_check *check) {
    const fatrt_verdict *verdict = NULL;
    bool fine = true;
    for (size_t i = 0; !input->info->problem_count && (verdict = fatrt_check_verdict(check, i));
         i++)
        if (verdict->is_damaged)
            fine = image_failed(input, verdict->container, verdict->rule);
    return fine;
}

static bool check_on_gpu(struct request *request, const struct input *input, size_t gpu) {
    fatrt_check *check = NULL;
    request->options.gpu = request->gpus.list[gpu].name;
    request->options.name = input->path;
    if (fatrt_check_open(input->file, &request->options, &check) != FATRT_OK)
        return complain("%s: %s", input->path, fatrt_inspect_error());
    const fatrt_check_info *info = fatrt_check_describe(check);
    struct checked checked = {input, request->options.gpu, check, request->options.strict};
    bool fine = report_damage(input, check);
    if (info->coverage != FATRT_COVERAGE_SKIPPED) {
        add_to_summary(request, input, info, &request->summaries[gpu]);
        fine = (request->as_json ? verdicts_write(&checked, &request->json)
                                 : verdicts_print(&checked, request->all)) &&
               fine;
    }
    fatrt_check_close(check);
    return fine;
}

static bool check_file(struct search *search, const struct input *input) {
    struct request *request = (struct request *)search;
    bool fine = true;
    if (request->as_json) {
        json_open(&request->json, NULL, '{');
        json_string(&request->json, "path", input->path);
        json_open(&request->json, "verdicts", '[');
    }
    for (size_t gpu = 0; gpu < request->gpus.count; gpu++)
        fine = check_on_gpu(request, input, gpu) && fine;
    if (request->as_json) {
        json_close(&request->json, ']');
        order_note_write(input, &request->json);
        json_close(&request->json, '}');
    } else {
        order_note_print(input, request->all);
    }
    return fine;
}

static void print_oldest_driver(const char *gpu, const struct gpu_summary *summary) {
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

static void write_summaries(struct request *request) {
    struct json *json = &request->json;
    json_close(json, ']');
    json_open(json, "gpus", '[');
    for (size_t gpu = 0; gpu < request->gpus.count; gpu++) {
        json_open(json, NULL, '{');
        json_string(json, "gpu", request->gpus.list[gpu].name);
        json_bool(json, "runs_code", request->summaries[gpu].runs_code);
        verdicts_write_driver(json, request->summaries[gpu].oldest_driver);
        json_close(json, '}');
    }
    json_end_report(json);
}

/* Each GPU that was named must run something. Of the local ones, which may be of both vendors, one
 * will do. */
static bool gpus_have_code(const struct request *request, bool were_named, bool all_was_read) {
    size_t count = 0;
    for (size_t gpu = 0; gpu < request->gpus.count; gpu++) {
        const struct gpu_summary *summary = &request->summaries[gpu];
        const char *name = request->gpus.list[gpu].name;
        const char *vendor = name[0] == 's' ? "NVIDIA" : "AMD";
        count += summary->runs_code;
        if (!summary->has_code && all_was_read)
            report(were_named ? "error" : "warning", "nothing runs on %s: no file has %s code",
                   name, vendor);
        else if (!summary->runs_code && !request->refused && all_was_read)
            report(were_named ? "error" : "warning",
                   "nothing runs on %s: the files' %s code is empty, or must be linked first", name,
                   vendor);
    }
    return were_named ? count == request->gpus.count : count > 0;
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
    static struct request request = {.search.visit = check_file,
                                     .options.struct_size = sizeof request.options};
    int status = EXIT_FINE;
    if (!read_options(&(struct syntax){usage, "a PATH", options, apply_option, false}, argc, argv,
                      &request, &status))
        return status;
    bool were_named = request.gpus.count;
    if (!were_named && !gpus_add_local(&request.gpus, &request.options.driver_version))
        return EXIT_TROUBLE;
    if (request.as_json)
        request.json = json_begin_report("files");
    bool fine = search_paths(&request.search, argv + optind, argc - optind);
    if (request.as_json)
        write_summaries(&request);
    for (size_t gpu = 0; gpu < request.gpus.count && !request.as_json; gpu++)
        if (request.summaries[gpu].oldest_driver)
            print_oldest_driver(request.gpus.list[gpu].name, &request.summaries[gpu]);
    bool have_code = gpus_have_code(&request, were_named, fine);
    string_list_free(&request.strings);
    return !fine ? EXIT_TROUBLE : request.refused || !have_code ? EXIT_NO : EXIT_FINE;
}
