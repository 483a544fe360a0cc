/* `fatrt size`: adds up the bytes of GPU code by target, kernel or file. */
#include "tools/cli/common/command.h"
#include "tools/cli/common/display.h"
#include "tools/cli/common/json.h"
#include "tools/cli/common/tally.h"
#include "tools/cli/inspect/parallel.h"

#include <inttypes.h>
#include <pthread.h>

#define RELOCATION_LIMIT (UINT64_C(2) << 30)
#define NEAR_THE_LIMIT (RELOCATION_LIMIT / 4 * 3)

enum {
    MAX_ROWS = 25
};

static const char usage[] =
    "usage: fatrt size [--by arch|kernel|file] [--all] [--json] [OPTION...] PATH...\n"
    "\n"
    "Adds up the GPU code of all the files, largest first, and warns of a file that nears the\n"
    "linker's limit of 2 GiB.\n"
    "\n"
    "  --by arch         for each kind and target (the default)\n"
    "  --by kernel       each kernel's code, before compression, over all its images\n"
    "  --by file         for each file\n"
    "  --all             every row, and not only the largest\n"
    "  --json            the same as JSON\n" SEARCH_USAGE "\n"
    "example: fatrt size --by kernel libmodel.so\n";

enum grouping {
    BY_ARCH,
    BY_KERNEL,
    BY_FILE
};

static const char *const groupings[] = {"arch", "kernel", "file"};

struct request {
    struct command_search search;
    struct string_list inputs; /* their identities */
    enum grouping by;
    bool all, as_json;
    struct json json;
    pthread_mutex_t lock; /* of the tally */
    struct tally tally;
    uint64_t file_bytes, stored_bytes;
};

static bool apply_option(void *data, int option) {
    struct request *request = data;
    if (option == 'b') {
        int choice = read_choice("--by", groupings, COUNT_OF(groupings));
        request->by = (enum grouping)(choice < 0 ? 0 : choice);
        return choice >= 0;
    }
    bool *flag = option == 'a' ? &request->all : option == 'j' ? &request->as_json : NULL;
    return flag ? (*flag = true) : inputs_apply_option(&request->search, option);
}

/* An image in a kpack archive counts for its library, unless the archive is an input too. */
static bool is_counted(const struct request *request, const struct input *input, size_t image) {
    const char *archive = fatrt_file_image(input->file, image)->archive;
    return !archive[0] || !inputs_contain(&request->search, &request->inputs, archive);
}

static bool add_kernels(struct command_search *search, const struct image_job *job) {
    struct request *request = (struct request *)search;
    size_t count = 0;
    if (!is_counted(request, job->input, job->index))
        return true;
    if (fatrt_reader_symbols(job->reader, job->index, &count) != FATRT_OK)
        return job_failed(job);
    pthread_mutex_lock(&request->lock);
    for (size_t i = 0; i < count; i++) {
        const fatrt_symbol *symbol = fatrt_reader_symbol(job->reader, i);
        struct sum *sum =
            symbol->kind == FATRT_SYMBOL_KERNEL ? tally_find(&request->tally, symbol->name) : NULL;
        if (sum) {
            sum->count++;
            sum->size += symbol->size;
        }
    }
    pthread_mutex_unlock(&request->lock);
    return true;
}

static void note_file(struct request *request, const struct input *input, const struct sum *all) {
    const fatrt_file_info *info = input->info;
    bool near = info->linked_size >= NEAR_THE_LIMIT;
    request->file_bytes += info->size;
    request->stored_bytes += all->stored_size;
    if (near)
        print_warning(
            "%s is at %.0f%% of the 2 GiB that relocations can span, and %s of it is GPU code. "
            "Compress that (nvcc --compress-mode=size, clang --offload-compress), drop "
            "targets, or split the library.",
            input->path, 100.0 * (double)info->linked_size / (double)RELOCATION_LIMIT,
            size_text(all->stored_size).chars);
    if (!request->as_json)
        return;
    json_open(&request->json, NULL, '{');
    json_string(&request->json, "path", input->path);
    json_number(&request->json, "file_size", info->size);
    json_number(&request->json, "linked_size", info->linked_size);
    json_number(&request->json, "size", all->size);
    json_number(&request->json, "stored_size", all->stored_size);
    json_bool(&request->json, "near_limit", near);
    json_close(&request->json, '}');
}

static bool add_file(struct command_search *search, const struct input *input) {
    struct request *request = (struct request *)search;
    const fatrt_image *image = NULL;
    struct sum all = {0};
    report_unread(input, "warning");
    for (size_t i = 0; (image = fatrt_file_image(input->file, i)); i++) {
        if (!is_counted(request, input, i))
            continue;
        request->file_bytes += image->archive[0] ? image->stored_size : 0;
        all.count++;
        all.size += image->size;
        all.stored_size += image->stored_size;
        if (request->by == BY_ARCH)
            tally_add_image(&request->tally, image, i);
    }
    struct sum *row = request->by == BY_FILE ? tally_find(&request->tally, input->path) : NULL;
    if (row)
        *row = (struct sum){row->name, row->count + all.count, row->size + all.size,
                            row->stored_size + all.stored_size, 0};
    note_file(request, input, &all);
    return request->by != BY_KERNEL || for_each_image(search, input, add_kernels);
}

static void write_rows(struct request *request) {
    struct json *json = &request->json;
    const struct sum *sum = NULL;
    json_close(json, ']');
    json_string(json, "by", groupings[request->by]);
    json_open(json, "rows", '[');
    for (size_t i = 0; (sum = tally_row(&request->tally, i)); i++) {
        json_open(json, NULL, '{');
        json_string(json, "name", sum->name);
        json_number(json, "images", sum->count);
        json_number(json, "size", sum->size);
        if (request->by != BY_KERNEL)
            json_number(json, "stored_size", sum->stored_size);
        json_close(json, '}');
    }
    json_end_report(json);
}

static void print_rows(const struct request *request) {
    bool kernels = request->by == BY_KERNEL;
    size_t count = tally_count(&request->tally);
    size_t shown = request->all || count <= MAX_ROWS ? count : MAX_ROWS;
    uint64_t total = kernels ? 0 : request->stored_bytes;
    for (size_t i = 0; kernels && i < count; i++)
        total += tally_row(&request->tally, i)->size;
    if (count)
        printf("%9s %6s %9s %7s  %s\n", kernels ? "" : "stored", "share", "size", "images",
               groupings[request->by]);
    for (size_t i = 0; i < shown; i++) {
        const struct sum *sum = tally_row(&request->tally, i);
        printf("%9s %5.1f%% %9s %7" PRIu64 "  ", kernels ? "" : size_text(sum->stored_size).chars,
               total ? 100.0 * (double)(kernels ? sum->size : sum->stored_size) / (double)total
                     : 0.0,
               size_text(sum->size).chars, sum->count);
        (kernels ? display_symbol : display_name)(stdout, sum->name);
        putchar('\n');
    }
    if (shown < count)
        printf("and %zu more; --all lists each\n", count - shown);
    printf("GPU code takes %s of the %s in %zu file%s\n", size_text(request->stored_bytes).chars,
           size_text(request->file_bytes).chars, request->search.visited,
           plural(request->search.visited));
}

int command_size(int argc, char **argv) {
    static const struct option options[] = {{"by", required_argument, NULL, 'b'},
                                            {"all", no_argument, NULL, 'a'},
                                            {"json", no_argument, NULL, 'j'},
                                            SEARCH_OPTIONS,
                                            {0}};
    static struct request request = {.search.visit = add_file, .lock = PTHREAD_MUTEX_INITIALIZER};
    int status = EXIT_OK;
    if (!read_options(&(struct syntax){usage, "a PATH", options, apply_option, false}, argc, argv,
                      &request, &status))
        return status;
    if (request.as_json)
        request.json = json_begin_report("files");
    inputs_identify(argv + optind, &request.inputs);
    bool ok =
        inputs_search(&request.search, argv + optind, argc - optind) && !request.tally.rows.failed;
    tally_sort(&request.tally, BY_SIZE);
    if (request.as_json)
        write_rows(&request);
    else if (ok || request.search.visited)
        print_rows(&request);
    string_list_free(&request.inputs);
    tally_free(&request.tally);
    return ok ? EXIT_OK : EXIT_ERROR;
}
