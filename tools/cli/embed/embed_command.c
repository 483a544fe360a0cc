/* `fatrt embed`: parses its options, and writes the C file or object and its header. */
#include "fatbin/format/elf_frame.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/output.h"
#include "tools/cli/embed/skeleton.h"

#include <stdlib.h>

enum {
    MIN_PRIORITY = 101,
    MAX_PRIORITY = 65535,
    SLOW_SOURCE_BYTES = 32 << 20
};

static const char usage[] =
    "usage: fatrt embed --name NAME -o FILE.c|FILE.o [OPTION...] IMAGE...\n"
    "\n"
    "Writes FILE.c or FILE.o, which holds the images and registers them before main, and FILE.h,\n"
    "which declares NAME_module() and a NAME_launch_KERNEL() for each kernel. An IMAGE is a\n"
    "fatbin, a cubin, PTX, an AMD code object, an offload bundle, or a shared object with host\n"
    "kernels. Together they may have up to 2000 MiB.\n"
    "Relocatable cubins, PTX, LTO-IR, and objects or archives from nvcc -dc are linked first.\n"
    "\n"
    "  --name NAME       the module's name, a C identifier\n"
    "  -o, --output FILE an object is much faster to build when the images are large\n"
    "  --priority N      of the constructor, from 101 to 65535 (default 151)\n"
    "  --no-atexit       unregister from .fini_array, for code that has no atexit\n"
    "  --machine M       x86_64 or aarch64, for FILE.o (default: that of the host kernels, else\n"
    "                    this one)\n"
    "  --link-for LIST   links for these targets, as in sm_80,sm_90 (default: those that the\n"
    "                    inputs have in common)\n"
    "\n"
    "example: fatrt embed --name saxpy -o saxpy.c saxpy_sm90.cubin saxpy.ptx saxpy_host.so\n";

struct request {
    struct skeleton skeleton;
    const char *output;
    char *const *images;
    struct blob *link_for;
};

static bool set_priority(struct request *request, const char *text) {
    char *end = NULL;
    long value = strtol(text, &end, 10);
    if (*end || value < MIN_PRIORITY || value > MAX_PRIORITY)
        return print_error("--priority takes a number from %d to %d (lower ones are the "
                           "toolchain's), not \"%s\"",
                           MIN_PRIORITY, MAX_PRIORITY, text);
    request->skeleton.priority = (unsigned)value;
    return true;
}

static bool set_machine(struct request *request, const char *text) {
    static const struct {
        const char *spelling;
        uint16_t machine;
    } spellings[] = {{"x86_64", EM_X86_64},
                     {"x86-64", EM_X86_64},
                     {"amd64", EM_X86_64},
                     {"aarch64", EM_AARCH64},
                     {"arm64", EM_AARCH64}};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcasecmp(text, spellings[i].spelling) == 0) {
            request->skeleton.machine = spellings[i].machine;
            return true;
        }
    return print_error("--machine takes x86_64 or aarch64, not \"%s\"", text);
}

static bool add_link_targets(struct request *request, const char *text) {
    struct span rest = span_of_string(text);
    do {
        struct target target;
        if (!target_parse_nvidia(span_trim(span_cut(&rest, ',')), &target))
            return print_error("--link-for takes targets such as sm_80,sm_90a, not \"%s\"", text);
        blob_append(request->link_for, SPAN_OF(&target));
    } while (rest.size);
    return !request->link_for->failed || print_error("out of memory");
}

static bool apply_option(void *data, int option) {
    struct request *request = data;
    switch (option) {
    case 'n':
        request->skeleton.name = optarg;
        return true;
    case 'o':
        request->output = optarg;
        return true;
    case 'p':
        return set_priority(request, optarg);
    case 'm':
        return set_machine(request, optarg);
    case 'l':
        return add_link_targets(request, optarg);
    default:
        request->skeleton.uses_atexit = false;
        return true;
    }
}

static bool check_name(const char *name) {
    static const char letters[] = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    if (!name[0] || name[strspn(name, letters)] || (name[0] >= '0' && name[0] <= '9'))
        return print_error("--name \"%s\" is not a C identifier, which NAME_module() needs: use "
                           "letters, digits and _, and no digit first",
                           name);
    if (skeleton_name_is_ours(name))
        return print_error("--name %s would clash with fatrt's own %s_module", name, name);
    return true;
}

static bool ends_with(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, suffix) == 0;
}

static bool check_request(const struct request *request) {
    const char *name = request->skeleton.name;
    if (!name || !request->output) {
        print_error("%s is missing; see fatrt embed --help", name ? "-o" : "--name");
        return false;
    }
    if (!ends_with(request->output, ".c") && !ends_with(request->output, ".o"))
        return print_error("-o %s must end in .c or .o", request->output);
    return check_name(name);
}

/* Users name their own files saxpy.c and saxpy.h too, so we replace only files that we
 * generated. */
static bool is_generated_text(struct span bytes) {
    return span_find(span_at_most(bytes, sizeof SKELETON_MARK + 8), SKELETON_MARK);
}

static bool is_generated_object(struct span bytes) {
    struct elf_frame frame;
    struct text ignored;
    text_clear(&ignored);
    return elf_frame_open(bytes, &frame, &ignored) && frame.header.e_type == ET_REL &&
           elf_frame_section(&frame, ".fatrt_manifest").size;
}

static bool may_replace(const char *path, char *const *inputs) {
    static const struct file_kind text = {"one that fatrt embed wrote", is_generated_text};
    static const struct file_kind object = {"one that fatrt embed wrote", is_generated_object};
    return output_may_replace(path, ends_with(path, ".o") ? &object : &text, inputs);
}

static bool choose_machine(struct skeleton *skeleton) {
    uint16_t of_host = skeleton->payload->host_machine;
    if (skeleton->machine && of_host && skeleton->machine != of_host)
        return print_error("--machine says %s, and the host kernels are for %s",
                           host_machine_find(skeleton->machine)->name,
                           host_machine_find(of_host)->name);
    if (!skeleton->machine)
        skeleton->machine = of_host ? of_host : host_machine_native()->elf_machine;
    return true;
}

static bool write_body(const struct skeleton *skeleton, const struct output *output) {
    const struct payload *payload = skeleton->payload;
    struct text why;
    text_clear(&why);
    if (ends_with(output->path, ".o"))
        return skeleton_write_object(skeleton, fileno(output->file), &why) ||
               print_error("%s: cannot write it: %s", output->path, why.chars);
    if (payload_size(payload) > SLOW_SOURCE_BYTES)
        print_warning("%s will be slow to compile; write an object instead, with -o NAME.o",
                      output->path);
    skeleton_write_source(skeleton, output->file);
    return true;
}

static bool write_files(const struct request *request, const char *header_path) {
    struct output body = {0};
    struct output header = {0};
    bool written = output_open(&header, header_path);
    if (written)
        skeleton_write_header(&request->skeleton, request->images, header.file);
    written = written && output_close(&header) && output_open(&body, request->output) &&
              write_body(&request->skeleton, &body) && output_close(&body) &&
              output_commit_pair(&header, &body);
    output_discard(&header);
    output_discard(&body);
    return written;
}

static bool embed(struct request *request, struct payload *payload, char *const *paths,
                  size_t count) {
    char *header_path = strdup(request->output);
    if (!header_path)
        return print_error("out of memory");
    header_path[strlen(header_path) - 1] = 'h';
    request->images = paths;
    bool done = may_replace(request->output, paths) && may_replace(header_path, paths) &&
                payload_read(payload, paths, count, false) && choose_machine(&request->skeleton) &&
                write_files(request, header_path);
    free(header_path);
    return done;
}

int command_embed(int argc, char **argv) {
    static const struct option options[] = {
        {"name", required_argument, NULL, 'n'},     {"output", required_argument, NULL, 'o'},
        {"priority", required_argument, NULL, 'p'}, {"machine", required_argument, NULL, 'm'},
        {"link-for", required_argument, NULL, 'l'}, {"no-atexit", no_argument, NULL, 'a'},
        {"help", no_argument, NULL, 'h'},           {0}};
    struct payload payload = {0};
    struct request request = {
        .skeleton = {.priority = SKELETON_PRIORITY, .uses_atexit = true, .payload = &payload},
        .link_for = &payload.link_for};
    int status = EXIT_OK;
    if (read_options(&(struct syntax){usage, "an IMAGE", options, apply_option, false}, argc, argv,
                     &request, &status))
        status = check_request(&request) &&
                         embed(&request, &payload, argv + optind, (size_t)(argc - optind))
                     ? EXIT_OK
                     : EXIT_ERROR;
    payload_free(&payload);
    return status;
}
