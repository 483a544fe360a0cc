/* Explains relocations that overflow because GPU code lies between the host's code and its data. */
#include "tools/cli/cc/explain/faults.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/display.h"
#include "tools/cli/common/install_paths.h"

#define RELOCATION_RANGE (UINT64_C(2) << 30)
/* x86-64's flag for the sections of the medium and large code models. */
#define SHF_LARGE_MODEL (UINT64_C(1) << 28)

enum {
    /* For what the linker adds, and for inputs that only the compiler knows of. */
    UNSEEN_SIZE = 128 << 20,
    MIN_BLAMED_SIZE = 16 << 20
};

struct scan {
    uint64_t gpu, host, largest;
    bool has_members;
    struct string_list largest_name;
};

static void add_sizes(void *data, const struct link_input *input) {
    struct scan *scan = data;
    uint64_t gpu = 0;
    for (Elf_Scn *next = NULL;
         input->kind == INPUT_OBJECT && (next = elf_nextscn(input->file.elf, next));) {
        struct elf_section section = elf_file_section(&input->file, next);
        uint64_t flags = section.header.sh_flags;
        if (!(flags & SHF_ALLOC) || (flags & SHF_LARGE_MODEL))
            continue;
        if (is_container_section(section.name))
            gpu += section.header.sh_size;
        else
            scan->host += section.header.sh_size;
    }
    scan->gpu += gpu;
    scan->has_members |= gpu && input->is_member;
    if (gpu > scan->largest) {
        scan->largest = gpu;
        string_list_truncate(&scan->largest_name, 0);
        string_list_add(&scan->largest_name, input->name);
    }
}

/* A relocation's type is named in any language, but also when code needs -fPIC. */
static bool has_overflowed(struct span messages) {
    static const char *const phrases[] = {
        "truncated to fit", "relocation overflow", "offset overflow",           "entry overflow",
        " out of range: ",  "offset is too large", "failed to convert GOTPCREL"};
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (span_find(messages, phrases[i]))
            return true;
    return span_find(messages, "R_X86_64_PC32") && !span_find(messages, "-fPI");
}

static void print_sizes(const struct link_line *line, const struct scan *scan) {
    print_error("%s: relocations overflow, since they span at most 2 GiB, and %s%s of GPU "
                "code lies between the host's code and its data.",
                line->output, scan->has_members ? "up to " : "", size_text(scan->gpu).chars);
    fputs("The input with the most is ", stderr);
    print_names(&scan->largest_name, "");
    fprintf(stderr, " (%s).\n", size_text(scan->largest).chars);
}

static void print_fix(const struct scan *scan) {
    struct string_list strings = {0};
    const char *script = installed_library(GPU_CODE_LAST_SCRIPT, &strings);
    fputs("Put the GPU code last, with bfd or lld: use `fatrt cc --gpu-code-last`, or "
          "fatrt_target(TARGET GPU_CODE_LAST) in CMake.\n",
          stderr);
    if (script) {
        struct string_list option = {0};
        string_list_add(&option, "-Xlinker");
        string_list_format(&option, "--script=%s", script);
        fputs("Without fatrt cc, add this: ", stderr);
        display_command(stderr, option.items);
        string_list_free(&option);
        fputc('\n', stderr);
    }
    fputs("To make it smaller instead, compress it (nvcc --compress-mode=size, clang "
          "--offload-compress) or build for fewer architectures.\n",
          stderr);
    if (scan->host >= RELOCATION_RANGE)
        fprintf(stderr, "The host's own %s of code and data may also need -mcmodel=medium.\n",
                size_text(scan->host).chars);
    string_list_free(&strings);
}

void explain_overflow(const struct link_line *line, struct span messages, bool gpu_code_is_last) {
    struct scan scan = {0};
    if (gpu_code_is_last && span_find(messages, GPU_CODE_LAST_SCRIPT))
        print_error("this linker cannot put the GPU code last.\nLink with -fuse-ld=bfd or "
                    "-fuse-ld=lld.");
    if (gpu_code_is_last || !has_overflowed(messages))
        return;
    link_inputs_visit(line, add_sizes, &scan);
    if (scan.gpu >= RELOCATION_RANGE ||
        (scan.gpu >= MIN_BLAMED_SIZE && scan.host < RELOCATION_RANGE &&
         scan.gpu + scan.host + UNSEEN_SIZE >= RELOCATION_RANGE)) {
        print_sizes(line, &scan);
        print_fix(&scan);
    }
    string_list_free(&scan.largest_name);
}
