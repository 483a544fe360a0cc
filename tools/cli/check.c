/* `fatrt check`: will this run on that GPU, and if not, why? */
#include "tools/cli/command.h"
#include "tools/cli/gpus.h"
#include "tools/cli/order_note.h"
#include "tools/cli/verdicts.h"

static const char usage[] =
    "usage: fatrt check [--gpu TARGET]... [--driver CUDA_VERSION] [--strict] [--require native]\n"
    "                   [--all] [--json] [OPTION...] PATH...\n"
    "\n"
    "Says whether all, some or none of each file's GPU code runs on each GPU, and what is\n"
    "missing. The exit status is 1 for none, and if no file has code of the GPUs' makers.\n"
    "\n"
    "  --gpu TARGET      sm_90, 90, 9.0, gfx942, gfx90a:xnack+, or a list (default: local GPUs)\n"
    "  --driver VERSION  such as 12.4; PTX that is too new for it does not run\n"
    "  --strict          exit with 1 for some, too\n"
    "  --require native  PTX does not count\n"
    "  --all             each container and each kernel affected\n"
    "  --json            the same as JSON\n" SEARCH_USAGE "\n"
    "example: fatrt check --gpu '8.0;9.0' --strict --exclude 'libcu*' dist/model.whl\n";

struct request {
    struct search search;
    struct gpus gpus;
    fatrt_check_options options;
    bool strict, all, as_json;
    struct json json;
    bool checked[MOST_GPUS];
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
        return request->strict = true;
    case 'a':
        return request->all = true;
    case 'j':
        return request->as_json = true;
    default:
        return search_apply_option(&request->search, option);
    }
}

static bool check_on_gpu(struct request *request, const struct input *input, size_t gpu) {
    fatrt_check *check = NULL;
    request->options.gpu = request->gpus.list[gpu].name;
    if (fatrt_check_open(input->file, &request->options, &check) != FATRT_OK)
        return complain("%s: %s", input->path, fatrt_inspect_error());
    fatrt_coverage coverage = fatrt_check_describe(check)->coverage;
    struct checked checked = {input, request->options.gpu, check};
    bool fine = true;
    if (coverage != FATRT_COVERAGE_SKIPPED) {
        request->checked[gpu] = true;
        request->refused |=
            coverage == FATRT_COVERAGE_NONE || (coverage == FATRT_COVERAGE_SOME && request->strict);
        fine = request->as_json ? verdicts_write(&checked, &request->json)
                                : verdicts_print(&checked, request->all);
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
    if (request.gpus.count == 0 && !gpus_add_local(&request.gpus, &request.options.driver_version))
        return EXIT_TROUBLE;
    if (request.as_json)
        request.json = json_begin_report("files");
    bool fine = search_paths(&request.search, argv + optind, argc - optind);
    if (request.as_json)
        json_end_report(&request.json);
    bool any = false;
    for (size_t gpu = 0; gpu < request.gpus.count; gpu++) {
        const char *name = request.gpus.list[gpu].name;
        any = any || request.checked[gpu];
        if (!request.checked[gpu] && fine)
            warn_user("nothing was checked for %s: no file has %s code", name,
                      name[0] == 's' ? "NVIDIA" : "AMD");
    }
    return !fine ? EXIT_TROUBLE : request.refused || !any ? EXIT_NO : EXIT_FINE;
}
